package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/signedin/signedin/session"
)

// stalledReader is how long one event may take to reach a reader.
const stalledReader = 10 * time.Second

func (s *Server) events(w http.ResponseWriter, r request) error {
	events, cancel := s.Events.Subscribe()
	defer cancel()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Connection", "close") // the write deadline must not outlive the stream
	control := http.NewResponseController(w)
	for control.Flush() == nil {
		select {
		case ev, ok := <-events:
			if !ok {
				return nil
			}
			data, _ := json.Marshal(ev) // cannot fail for this type
			_ = control.SetWriteDeadline(time.Now().Add(stalledReader))
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", ev.Type, data)
		case <-r.Context().Done():
			return nil
		case <-s.Stopping.Done():
			_ = control.SetWriteDeadline(time.Now().Add(time.Second))
			return nil
		}
	}
	return nil
}

// metrics prints Prometheus's text format.
func (s *Server) metrics(w http.ResponseWriter, _ request) error {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	out, statuses := bufio.NewWriter(w), s.Sites.Statuses()
	type emit func(label string, value int64)
	family := func(name, kind, help string, each func(session.Status, emit)) {
		fmt.Fprintf(out, "# HELP signedin_%s %s\n# TYPE signedin_%[1]s %[3]s\n", name, help, kind)
		for _, st := range statuses {
			site := labelValue(st.Name)
			each(st, func(label string, value int64) {
				fmt.Fprintf(out, "signedin_%s{site=%s%s} %d\n", name, site, label, value)
			})
		}
	}
	family("state", "gauge", "1 for the state that the site is in.", func(st session.Status, emit emit) {
		for _, state := range []session.State{
			session.StateActive, session.StateSignedOut, session.StateNeedsLogin, session.StateLoggedOut, session.StateInvalid,
		} {
			emit(`,state="`+string(state)+`"`, one(st.State == state))
		}
	})
	family("session_expiry_seconds", "gauge", "Time until the session expires, where that is known.", func(st session.Status, emit emit) {
		if !st.ExpiresAt.IsZero() {
			emit("", int64(time.Until(st.ExpiresAt).Seconds()))
		}
	})
	family("expiring", "gauge", "1 if the session is near its end and only a person can replace it.", func(st session.Status, emit emit) {
		emit("", one(st.Expiring))
	})
	family("fault", "gauge", "1 while the site file, the store or a sink is at fault.", func(st session.Status, emit emit) {
		emit(`,part="config"`, one(st.ConfigError != ""))
		emit(`,part="store"`, one(st.SaveError != ""))
		emit(`,part="sink"`, one(st.SinkError != ""))
	})
	family("sign_in_budget_left", "gauge", "Passwords that may still be sent within the hour.", func(st session.Status, emit emit) {
		emit("", int64(st.BudgetLeft))
	})
	family("checks_total", "counter", "Checks of the session, by what the site said.", func(st session.Status, emit emit) {
		emit(`,result="alive"`, int64(st.Counts.ChecksAlive))
		emit(`,result="signed_out"`, int64(st.Counts.ChecksSignedOut))
		emit(`,result="unknown"`, int64(st.Counts.ChecksUnknown))
	})
	family("sign_ins_total", "counter", "Unattended sign-ins.", func(st session.Status, emit emit) {
		emit(`,result="ok"`, int64(st.Counts.SignIns))
		emit(`,result="failed"`, int64(st.Counts.SignInsFailed))
	})
	family("proxied_requests_total", "counter", "Requests through the proxy, by class of status.", func(st session.Status, emit emit) {
		if l, err := s.lending(st.Name); err == nil {
			for i := range l.proxied {
				emit(fmt.Sprintf(`,code="%dxx"`, i+1), l.proxied[i].Load())
			}
		}
	})
	fmt.Fprint(out, "# HELP signedin_goroutines Goroutines in the daemon.\n# TYPE signedin_goroutines gauge\n")
	fmt.Fprintf(out, "signedin_goroutines %d\n", runtime.NumGoroutine())
	_ = out.Flush() // the caller has gone
	return nil
}

// labelValue quotes a site's name. That of a broken file can be anything.
func labelValue(s string) string {
	if strings.ContainsAny(s, "\\\"\n") {
		s = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s)
	}
	return `"` + strings.ToValidUTF8(s, "?") + `"`
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
