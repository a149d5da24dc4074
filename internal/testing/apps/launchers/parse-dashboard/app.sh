# shellcheck shell=bash
# Parse Dashboard, with no Parse Server behind it: a React login page with a CSRF token. A new key ends the sessions.

install_app() { from_npm --legacy-peer-deps parse-dashboard@9.2.0; }

serve() {
	cat >config.json <<-JSON
		{"apps": [{"serverURL": "$ORIGIN/parse", "appId": "notes", "masterKey": "$(random_hex)", "appName": "Private notes"}],
		 "users": [{"user": "ada", "pass": "$PASSWORD"}]}
	JSON
	exec parse-dashboard --config config.json --host "$ADDRESS" --port "$PORT" --allowInsecureHTTP 1
}
