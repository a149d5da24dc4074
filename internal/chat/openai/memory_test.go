package openai

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/signedin/signedin/internal/chat/memory"
	"github.com/signedin/signedin/internal/testing/conoltest"
)

// takeLargePlace holds the budget's one large place until the claim is closed.
func (r *rig) takeLargePlace() *memory.Claim {
	r.t.Helper()
	ctx, claim, err := r.budget.Open(r.t.Context())
	if err == nil {
		err = new(memory.Hold).Grow(ctx, 100<<20)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return claim
}

func TestALargeRequestWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, conoltest.Options{}, false)
		large := `"user":"` + strings.Repeat("x", 6<<20) + `"`
		other := r.takeLargePlace()
		got := r.chat(hello, large)
		got.wantError(t, 503, memory.ErrBusy, "all the memory")
		if got.header.Get("Retry-After") != "5" {
			t.Errorf("got the header %v", got.header)
		}
		r.wantChats(0)
		r.chat(hello).want(t, "Seven.")

		other.Close()
		r.chat(hello, large).want(t, "Seven.")
		r.takeLargePlace()
	})
}

func TestAPaidChatThatGetsNoMemoryIsNotToBeRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := []string{logged(said("message", strings.Repeat("x", 6<<20)))}
		r := newRig(t, conoltest.Options{Gzip: true, Reply: conoltest.Always(conoltest.Reply{Events: events})}, false)
		r.takeLargePlace()
		r.chat(hello).wantError(t, 424, memory.ErrBusy, "all the memory")
		r.wantChats(1)
	})
}

func TestUploadedImagesStopCounting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *rig
		r = newRig(t, conoltest.Options{Reply: func(conoltest.Chat) conoltest.Reply {
			r.takeLargePlace().Close()
			return conoltest.Reply{Text: "A cat."}
		}}, false)
		r.chat(userParts(imagePart("data:image/png;base64,"+strings.Repeat("A", 6<<20)))).want(t, "A cat.")
	})
}
