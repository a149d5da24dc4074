package server

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/signedin/signedin/internal/lend/audit"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAudit gives all the CPU time that the audit log adds to a request, with its encoding and writing.
func BenchmarkAudit(b *testing.B) {
	for _, paths := range []int{1, 50_000} {
		b.Run(strconv.Itoa(paths)+" paths", func(b *testing.B) {
			s := &Server{Audit: audit.New(b.TempDir(), slog.New(slog.DiscardHandler))}
			ctx := context.WithValue(b.Context(), connKey{}, &connection{})
			rt, routed, err := match(httptest.NewRequestWithContext(ctx, "GET", "/v1/sites/notes/proxy/", nil))
			if err != nil {
				b.Fatal(err)
			}
			rests := make([]string, paths)
			for i := range rests {
				rests[i] = "/api/notes/" + strconv.Itoa(i)
			}
			began := cpuTime(b)
			b.RunParallel(func(pb *testing.PB) {
				w, r := httptest.NewRecorder(), routed
				for i := 0; pb.Next(); i++ {
					r.rest = rests[i%paths]
					s.audit(w, rt, &r).WriteHeader(http.StatusOK)
					if i%4096 == 0 { // At this rate the log would fall behind, and drop what it is meant to pay for.
						s.Audit.Flush()
					}
				}
			})
			s.Audit.Flush()
			b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "cpu-ns/op")
		})
	}
}
