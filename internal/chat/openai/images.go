package openai

import (
	"encoding/base64"
	"fmt"
	"strings"
)

const maxImages = 100

type image struct {
	mediaType string
	data      []byte
}

// attachments are the images of a conversation. One that comes twice is uploaded once.
type attachments struct {
	images      []image
	numbers     map[string]int // from a data URL to its image's number, which starts at 1
	encodedSize int            // of all the data URLs in the request
}

// attach decodes an image, and returns the note that stands for it in the text.
func (a *attachments) attach(url, param string) (string, error) {
	a.encodedSize += len(url)
	if a.numbers[url] == 0 {
		if len(a.images) == maxImages {
			return "", badParam(param, "a request can hold at most %d images", maxImages)
		}
		img, ok := parseDataURL(url)
		if !ok {
			return "", badParam(param,
				"an image must be a base64 data: URL of a PNG, JPEG, GIF or WebP; no other URL is fetched")
		}
		if a.numbers == nil {
			a.numbers = map[string]int{}
		}
		a.images = append(a.images, img)
		a.numbers[url] = len(a.images)
	}
	return fmt.Sprintf("[attached image %d]", a.numbers[url]), nil
}

func parseDataURL(url string) (image, bool) {
	header, encoded, _ := strings.Cut(url, ",")
	header, isData := strings.CutPrefix(strings.ToLower(header), "data:")
	mediaType, _, _ := strings.Cut(header, ";")
	if !isData || !strings.HasSuffix(header, ";base64") {
		return image{}, false
	}
	switch mediaType {
	case "image/jpg":
		mediaType = "image/jpeg"
	case "image/png", "image/jpeg", "image/gif", "image/webp":
	default:
		return image{}, false
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	return image{mediaType, data}, err == nil && len(data) > 0
}
