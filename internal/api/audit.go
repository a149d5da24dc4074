package api

import "time"

// AuditEntry is one entry of the audit log.
type AuditEntry struct {
	Time time.Time `json:"time"`
	Use
}

// Use is what was borrowed, and by whom. It holds no secret.
type Use struct {
	Site  string `json:"site"`
	Grant string `json:"grant,omitempty"`
	// Process is set for a caller on the daemon's own socket, where the kernel says who that is.
	*Process
	// Via is what such a caller says that it acts for, such as "exec python3".
	Via string `json:"via,omitempty"`

	// Kind is "request" for one that the proxy makes, and otherwise the route: "token", "session" or "chat".
	Kind   string `json:"kind"`
	Method string `json:"method"`
	// Path has no query. A request's is the path at the site, after the origin if that is not url's.
	Path   string `json:"path"`
	Status int    `json:"status"`
	// Error is the code of an answer that is the daemon's own, such as a refusal.
	Error string `json:"error,omitempty"`
}

// Process is the other end of a Unix socket.
type Process struct {
	UID     int    `json:"uid"`
	PID     int    `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
}
