# shellcheck shell=bash
# Homebridge's UI, with no bridge behind it: an Angular app with a JWT in localStorage, and most data over Socket.IO.

install_app() { from_npm homebridge-config-ui-x@5.10.0; }

set_up() {
	node -e 'const hashedPassword = crypto.pbkdf2Sync(process.env.PASSWORD, "salt", 1000, 64, "sha512").toString("hex")
		console.log(JSON.stringify([{id: 1, username: "ada", name: "Ada Lovelace", admin: true, salt: "salt", hashedPassword}]))' >auth.json
}

# A new key ends the sessions.
serve() {
	rm -f .uix-secrets
	cat >config.json <<-JSON
		{"bridge": {"name": "Home", "username": "0E:00:00:00:00:01", "pin": "031-45-154"},
		 "platforms": [{"platform": "config", "host": "$ADDRESS", "port": $PORT}]}
	JSON
	exec node "$INSTALL/node_modules/homebridge-config-ui-x/dist/bin/standalone.js" -U "$DIR"
}
