package session

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"text/template"
)

// wantHidden asserts that no usual way to show v, or something that holds it, shows the canary.
func wantHidden[T any](t *testing.T, v T) {
	t.Helper()
	type holder struct {
		Value   T
		Pointer *T
		List    []T
		Map     map[string]T
	}
	held := holder{v, &v, []T{v}, map[string]T{"k": v}}

	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%10.3s"} {
		fmt.Fprintf(&out, strings.Repeat(verb, 3), v, &v, held)
	}
	for _, h := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(h).With("with", v).Info("message", "value", v, "pointer", &v, "held", held)
	}
	if err := template.Must(template.New("").Parse("{{.}} {{.Value}}")).Execute(&out, held); err != nil {
		t.Error(err)
	}
	if json.NewEncoder(&out).Encode(v) == nil || json.NewEncoder(&out).Encode(held) == nil || xml.NewEncoder(&out).Encode(v) == nil {
		t.Errorf("a %T can be encoded", v)
	}
	wantNoCanary(t, out.String())
}

func wantNoCanary(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "canary") || strings.Contains(text, hex.EncodeToString([]byte("canary"))) {
		t.Errorf("shown: %s", text)
	}
}

func TestSecretsStayHidden(t *testing.T) {
	secret, jar := NewSecret("canary"), set(Jar{}, notes, "token_multi-canary=canary")
	storage := NewStorage(Item{Area: AreaLocal, Key: "canary", Value: "canary"})
	wantHidden(t, secret)
	wantHidden(t, jar.Cookies()[0])
	wantHidden(t, jar)
	wantHidden(t, storage.Items()[0])
	wantHidden(t, storage)
	wantHidden(t, Session{Jar: jar, Storage: storage, Token: secret})

	// fmt calls no method of an unexported field.
	private := struct {
		secret  Secret
		jar     Jar
		storage Storage
	}{secret, jar, storage}
	wantNoCanary(t, fmt.Sprintf("%v %+v %#v", private, private, private))

	if got := fmt.Sprint(secret); got != "[secret]" || secret.Reveal() != "canary" || (Secret{}).Reveal() != "" {
		t.Errorf("a secret prints as %q and reveals %q", got, secret.Reveal())
	}
}
