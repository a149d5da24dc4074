package conol

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/signedin/signedin/session"
)

// Asset is an uploaded image.
type Asset struct {
	ID        string `json:"id"`
	MediaType string `json:"mediaType"`
}

// Upload stores an image with the site, for use in any number of chats.
func (c *Client) Upload(ctx context.Context, mediaType string, data []byte) (Asset, error) {
	asset, err := call[Asset](ctx, c, "/api/assets", payload{mediaType, data})
	if err == nil && asset.ID == "" {
		err = errUnreadable
	}
	if err != nil {
		return Asset{}, c.failed(ctx, "upload an image", err)
	}
	asset.MediaType = cmp.Or(asset.MediaType, mediaType)
	return asset, nil
}

type creation struct {
	Source struct {
		Type string `json:"type"`
	} `json:"source"`
	Messages []item `json:"messages"`
	Timezone string `json:"timezone"`
	Model    string `json:"agentModel,omitzero"`
	Preset   string `json:"modelPreset,omitzero"`
	Effort   string `json:"agentEffort,omitzero"`
}

type item struct {
	Type      string `json:"type"`
	Content   string `json:"content"`
	MediaType string `json:"mediaType,omitzero"`
}

type created struct {
	ID         string `json:"sessionId"`
	Downgraded bool   `json:"modelDowngraded"`
	Effective  string `json:"effectiveModel"`
}

// Start creates a chat whose one turn is prompt. The site bills for that, so
// Start never tries twice; a failure that may have left a chat is ErrUnclear.
func (c *Client) Start(ctx context.Context, choice Choice, prompt string, images []Asset) (*Turn, error) {
	request := creation{
		Messages: []item{{Type: "text", Content: prompt}},
		Timezone: "UTC", Model: choice.model, Preset: choice.preset, Effort: choice.effort,
	}
	request.Source.Type = "home"
	for _, image := range images {
		address := "/api/assets/" + url.PathEscape(image.ID)
		request.Messages = append(request.Messages, item{Type: "image", Content: address, MediaType: image.MediaType})
	}
	data, err := json.Marshal(request, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, session.AsError(err, session.ErrInternal)
	}
	chat, err := call[created](ctx, c, "/api/sessions", payload{"application/json", data})
	if err == nil && chat.ID == "" {
		err = errUnreadable
	}
	if err != nil {
		return nil, c.notStarted(ctx, err)
	}
	model := choice.answering
	if chat.Downgraded {
		model.substitute(chat.Effective)
	} else {
		model.observe(chat.Effective)
	}
	return &Turn{client: c, path: "/api/sessions/" + url.PathEscape(chat.ID), model: model}, nil
}

func (c *Client) notStarted(ctx context.Context, err error) error {
	if ctx.Err() == nil && !unsent(err) {
		unclear := c.errorf(ErrUnclear, "cannot tell whether the chat was created: %v", cause(err)).
			WithHint("it was not tried again, since that could bill twice; look at the site's list of chats")
		return c.orNoCredit(ctx, unclear)
	}
	err = c.failed(ctx, "create a chat", err)
	if errors.Is(err, ErrRefused) {
		return c.orNoCredit(ctx, err)
	}
	return err
}
