package refresher

import (
	"errors"
	"strings"
	"testing"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

func TestAFirstImportThatIsRefusedHintsAtCheckURL(t *testing.T) {
	inWorld(t, noPassword, func(w *world) {
		err := w.keeper().Adopt(w.t.Context(), site.Credential{Jar: session.NewJar(cookie(tokenName, "unknown"))})
		e, ok := errors.AsType[*session.Error](err)
		equal(w, "it hints at check_url", ok && strings.Contains(e.Hint, "check_url"), true)
	})
}
