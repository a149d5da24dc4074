// Package version names this build.
package version

// Number is the release. Packaging overrides it at link time.
var Number = "0.2.0"

// UserAgent is what every HTTP call to a site says it is.
func UserAgent() string { return "signedin/" + Number }
