package api

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/signedin/signedin/session"
)

func TestAClientIsToldThatAFormMayComeInPlaceOfAPage(t *testing.T) {
	sent := &session.Session{URL: &url.URL{Scheme: "https", Host: "app.test"}, FormInPlace: true}
	encoded, err := json.Marshal(Reveal(sent))
	if err != nil {
		t.Fatal(err)
	}
	var wire Session
	if err := json.Unmarshal(encoded, &wire); err != nil {
		t.Fatal(err)
	}
	if got, err := wire.Decode(); err != nil || !got.FormInPlace {
		t.Errorf("%s does not say so: %v", encoded, err)
	}
}
