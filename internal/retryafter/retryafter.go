// Package retryafter reads how long a site asks to be left alone.
package retryafter

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// Of returns the wait that h asks for in Retry-After, as seconds or a date, or
// in X-Retry-After, which better-auth uses. If both are there, the longer
// counts. It returns 0 if there is no wait, or none that can be read.
//
// The wait can be many years. A caller that obeys it sets its own limit.
func Of(h http.Header) time.Duration {
	return max(0, parse(h.Get("Retry-After")), parse(h.Get("X-Retry-After")))
}

func parse(value string) time.Duration {
	// A number beyond 32 bits is read as the nearest that fits, so the product cannot overflow.
	seconds, err := strconv.ParseInt(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return time.Until(date)
}
