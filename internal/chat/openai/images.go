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

// takeImages decodes the images of a history, and numbers their parts. One that
// comes twice is uploaded once.
func takeImages(messages []message) ([]image, error) {
	var images []image
	numbers := map[string]int{}
	for i, m := range messages {
		for k := range m.Content {
			p := &m.Content[k]
			if p.Type != "image_url" {
				continue
			}
			if p.image = numbers[p.ImageURL.URL]; p.image > 0 {
				continue
			}
			param := messageParam(i, fmt.Sprintf("content.[%d].image_url.url", k))
			if len(images) == maxImages {
				return nil, badParam(param, "a request can hold at most %d images", maxImages)
			}
			img, ok := parseDataURL(p.ImageURL.URL)
			if !ok {
				return nil, badParam(param, "an image must be a base64 data: URL of a PNG, JPEG, GIF or WebP; no other URL is fetched")
			}
			images = append(images, img)
			p.image, numbers[p.ImageURL.URL] = len(images), len(images)
		}
	}
	return images, nil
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
