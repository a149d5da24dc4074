package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// formField is one part of a multipart form, as -F describes it.
type formField struct {
	name        string
	text        string // the content, if there is no file
	path        string // the file that holds the content
	isUpload    bool   // the part has a file name, which may be empty
	filename    string
	contentType string
}

// fileTypes are the types that curl gives files. The system's own table differs between machines.
var fileTypes = map[string]string{
	".gif": "image/gif", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".svg": "image/svg+xml",
	".txt": "text/plain", ".htm": "text/html", ".html": "text/html",
	".pdf": "application/pdf", ".xml": "application/xml",
}

func multipartForm(args []argument) (*payload, error) {
	body := &payload{contentType: "multipart/form-data", boundary: "signedin" + rand.Text()}
	for i, arg := range args {
		field, err := parseField(arg)
		if err != nil {
			return nil, usageError("form field %d: %v", i+1, err).
				WithHint(`put a value that holds ";" or "," in double quotes, or use --form-string`)
		}
		body.addText("--" + body.boundary + "\r\n" + field.head() + "\r\n")
		if field.path == "" {
			body.addText(field.text)
		} else if err := body.addSized(field.path); err != nil {
			return nil, err
		}
		body.addText("\r\n")
	}
	body.addText("--" + body.boundary + "--\r\n")
	return body, nil
}

// addSized adds a file. A pipe goes by way of a temporary file with no name,
// because many servers see an empty form in a body that has no Content-Length.
func (p *payload) addSized(path string) error {
	piece, err := openPiece(path)
	if err != nil {
		return err
	}
	if _, sized := piece.(*io.SectionReader); !sized {
		piece, err = spool(piece)
	}
	p.pieces = append(p.pieces, piece)
	return err
}

func spool(pipe io.Reader) (io.Reader, error) {
	file, err := os.CreateTemp("", "signedin-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	size, err := io.Copy(file, pipe)
	return io.NewSectionReader(file, 0, size), err
}

// head returns the part's header lines.
func (f formField) head() string {
	quote := strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A").Replace
	head := fmt.Sprintf(`Content-Disposition: form-data; name="%s"`, quote(f.name))
	contentType := f.contentType
	if f.isUpload {
		head += fmt.Sprintf(`; filename="%s"`, quote(f.filename))
		contentType = cmp.Or(contentType, fileType(f.filename), fileType(f.path), "application/octet-stream")
	}
	if contentType != "" {
		head += "\r\nContent-Type: " + contentType
	}
	return head + "\r\n"
}

func fileType(name string) string { return fileTypes[strings.ToLower(filepath.Ext(name))] }

// parseField reads curl's syntax. Where curl would drop some text with a
// warning, it fails. Its errors do not quote the value.
func parseField(arg argument) (formField, error) {
	name, rest, ok := strings.Cut(arg.text, "=")
	field := formField{name: name}
	switch {
	case !ok || name == "":
		return field, errors.New("it is not of the form NAME=VALUE")
	case arg.flag == flagFormString:
		field.text = rest
		return field, nil
	case strings.HasPrefix(rest, "@"):
		field.path, rest = cutWord(rest[1:], ";,")
		field.isUpload, field.filename = true, filepath.Base(field.path)
	case strings.HasPrefix(rest, "<"):
		field.path, rest = cutWord(rest[1:], ";")
	default:
		field.text, rest = cutWord(rest, ";")
		return field, field.readOptions(rest)
	}
	if field.path == "" {
		return field, errors.New("it names no file")
	}
	return field, field.readOptions(rest)
}

// readOptions reads what follows the value.
func (f *formField) readOptions(rest string) error {
	inType := false // a parameter such as charset belongs to the type before it
	for rest != "" {
		option, ok := strings.CutPrefix(rest, ";")
		if !ok {
			return errors.New("there is more text after its value; give each file a -F of its own")
		}
		option = strings.TrimLeft(option, " \t")
		key, value, _ := strings.Cut(option, "=")
		switch key = strings.ToLower(key); {
		case key == "filename":
			f.filename, rest = cutWord(value, ";")
			f.isUpload, inType = true, false
		case key == "type":
			f.contentType, rest = cutWord(value, ";")
			inType = true
		case inType && key != "headers" && key != "encoder":
			end := 1 + strings.IndexByte(rest[1:]+";", ';')
			f.contentType += rest[:end]
			rest = rest[end:]
		default:
			return errors.New(`only type= and filename= may follow a ";"`)
		}
	}
	if !httpguts.ValidHeaderFieldValue(f.contentType) {
		return errors.New("its type holds a control character")
	}
	return nil
}

// cutWord returns a word in double quotes, or else the text before one of ends
// less the blanks around it.
func cutWord(text, ends string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if word, rest, ok := cutQuoted(text); ok {
		return word, strings.TrimLeft(rest, " \t")
	}
	end := strings.IndexAny(text+";", ends)
	return strings.TrimRight(text[:end], " \t"), text[end:]
}

func cutQuoted(text string) (word, rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, `"`)
	var b strings.Builder
	for ok && rest != "" {
		if rest[0] == '"' {
			return b.String(), rest[1:], true
		}
		if strings.HasPrefix(rest, `\"`) || strings.HasPrefix(rest, `\\`) {
			rest = rest[1:]
		}
		b.WriteByte(rest[0])
		rest = rest[1:]
	}
	return "", "", false
}
