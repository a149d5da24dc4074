// Package deploy holds the systemd units, alert rules and packaging. It embeds
// the user units, so that "signedin service install" and the packages agree.
package deploy

import _ "embed" // for the units

// Binary is the program that the units name.
const Binary = "/usr/bin/signedin"

// The user units.
var (
	//go:embed user/signedin.service
	UserService string
	//go:embed user/signedin.socket
	UserSocket string
)
