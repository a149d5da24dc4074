package retryafter

import (
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestOf(t *testing.T) {
	// The clock of synctest starts at midnight on 1 January 2000.
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			standard, extra string
			want            time.Duration
		}{
			{"", "", 0},
			{"120", "", 2 * time.Minute},
			{"", "7", 7 * time.Second},
			{"3", "7", 7 * time.Second},
			{"soon", "7", 7 * time.Second},
			{"-5", "", 0},
			{"99999999999999999999", "", math.MaxInt32 * time.Second},
			{"Sat, 01 Jan 2000 09:00:00 GMT", "", 9 * time.Hour},
			{"Fri, 31 Dec 1999 23:59:59 GMT", "", 0},
		} {
			h := http.Header{"Retry-After": {test.standard}, "X-Retry-After": {test.extra}}
			if got := Of(h); got != test.want {
				t.Errorf("%v: got %v, want %v", h, got, test.want)
			}
		}
	})
}
