package main

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// The flags that make a request's body.
const (
	flagData          = "data"
	flagDataBinary    = "data-binary"
	flagDataRaw       = "data-raw"
	flagDataURLEncode = "data-urlencode"
	flagJSON          = "json"
	flagForm          = "form"
	flagFormString    = "form-string"
)

const jsonType = "application/json"

// argument is one use of such a flag. As in curl, their order counts.
type argument struct{ flag, text string }

// payload is a request's body. Its files are read only as it is sent.
type payload struct {
	contentType string
	boundary    string // of a multipart body
	// pieces are *io.SectionReader, except for a pipe, which has no size and can be read only once.
	pieces []io.Reader
}

func (p *payload) addText(text string) {
	p.pieces = append(p.pieces, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
}

// openPiece opens a file, or "-", to be sent from where it stands.
func openPiece(path string) (io.Reader, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	info, statErr := file.Stat()
	start, seekErr := file.Seek(0, io.SeekCurrent)
	// The files in /proc claim to be empty.
	if statErr == nil && seekErr == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return io.NewSectionReader(file, start, info.Size()-start), nil
	}
	return file, nil
}

// open returns the body from its start, and its size, which is -1 if it has a pipe.
func (p *payload) open() (io.ReadCloser, int64) {
	readers := slices.Clone(p.pieces)
	var size int64
	for i, piece := range readers {
		section, ok := piece.(*io.SectionReader)
		if !ok {
			return io.NopCloser(io.MultiReader(readers...)), -1
		}
		readers[i] = io.NewSectionReader(section, 0, section.Size())
		size += section.Size()
	}
	if size == 0 {
		return http.NoBody, 0
	}
	return io.NopCloser(io.MultiReader(readers...)), size
}

// attach makes p the body of req. given holds the headers that will be set over req's.
func (p *payload) attach(req *http.Request, given http.Header) {
	req.Body, req.ContentLength = p.open()
	if req.ContentLength >= 0 {
		req.GetBody = func() (io.ReadCloser, error) {
			body, _ := p.open()
			return body, nil
		}
	} else {
		req.Body = untilDone(req.Context(), req.Body)
	}
	if p.contentType == jsonType {
		req.Header.Set("Accept", jsonType)
	}
	contentType := cmp.Or(given.Get("Content-Type"), p.contentType)
	if p.boundary != "" {
		contentType += "; boundary=" + p.boundary
		given.Del("Content-Type")
	}
	req.Header.Set("Content-Type", contentType)
}

// untilDone reads source until ctx ends. net/http waits for a read of the body
// to return before it gives up, and an idle pipe's never does.
func untilDone(ctx context.Context, source io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader
}

// body returns what the flags say to send, or nil.
func (f *fetch) body() (*payload, error) {
	switch {
	case f.form != nil && f.data != nil:
		return nil, usageError("give either -F or the data flags, not both")
	case f.form != nil && f.get:
		return nil, usageError("-G cannot put a multipart form in the query")
	case f.form != nil:
		return multipartForm(f.form)
	case f.data == nil:
		return nil, nil
	}
	body := &payload{contentType: "application/x-www-form-urlencoded"}
	for i, arg := range f.data {
		if arg.flag == flagJSON {
			body.contentType = jsonType
		} else if i > 0 {
			body.addText("&")
		}
		if err := body.addData(arg); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func (p *payload) addData(arg argument) error {
	path, isFile := strings.CutPrefix(arg.text, "@")
	switch {
	case arg.flag == flagDataURLEncode:
		text, err := urlEncoded(arg.text)
		p.addText(text)
		return err
	case arg.flag == flagDataRaw || !isFile:
		p.addText(arg.text)
		return nil
	case arg.flag == flagData:
		text, err := readInput(path)
		p.addText(strings.NewReplacer("\r", "", "\n", "").Replace(text))
		return err
	}
	piece, err := openPiece(path)
	p.pieces = append(p.pieces, piece)
	return err
}

// urlEncoded reads TEXT, =TEXT, NAME=TEXT, @FILE or NAME@FILE. The name is taken as already encoded.
func urlEncoded(arg string) (encoded string, err error) {
	name, text, isText := strings.Cut(arg, "=")
	if !isText {
		var path string
		var isFile bool
		if name, path, isFile = strings.Cut(arg, "@"); isFile {
			text, err = readInput(path)
		} else {
			name, text = "", arg
		}
	}
	if name != "" {
		name += "="
	}
	return name + url.QueryEscape(text), err
}

// readInput returns all of a file, or of "-".
func readInput(path string) (string, error) {
	file, err := openInput(path)
	if err != nil {
		return "", err
	}
	return readAllText(file)
}

func readAllText(r io.Reader) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, r); err != nil {
		return "", usageError("%v", err)
	}
	return text.String(), nil
}

// withQuery adds body to target's query, for -G.
func withQuery(target string, body *payload) (string, error) {
	reader, _ := body.open()
	query, err := readAllText(reader)
	if query == "" {
		return target, err
	}
	switch _, own, hasQuery := strings.Cut(target, "?"); {
	case !hasQuery:
		target += "?"
	case own != "" && !strings.HasSuffix(own, "&"):
		target += "&"
	}
	return target + strings.ReplaceAll(query, "#", "%23"), nil
}
