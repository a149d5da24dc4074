# shellcheck shell=bash
# Node-RED with adminAuth: no cookie, only a bearer token in localStorage. TTL=seconds shortens it.

install_app() { from_npm node-red@4 bcryptjs@3; }
set_up() { echo '[{"id":"a1","type":"tab","label":"ada-private-flow"}]' >flows.json; }

serve() {
	cat >settings.js <<-JS
		const password = require("$INSTALL/node_modules/bcryptjs").hashSync("$PASSWORD", 8);
		module.exports = {
		  uiHost: "$ADDRESS", uiPort: $PORT, flowFile: "flows.json", credentialSecret: false,
		  telemetry: { enabled: false, updateNotification: false },
		  externalModules: { palette: { allowInstall: false } },
		  editorTheme: { tours: false, palette: { catalogues: [] } },
		  adminAuth: {
		    type: "credentials", sessionExpiryTime: ${TTL:-604800},
		    users: [{ username: "ada", permissions: "*", password }],
		  },
		};
	JS
	exec node "$INSTALL/node_modules/node-red/red.js" -u "$DIR" -s "$DIR/settings.js"
}

revoke() { rm -f .sessions.json; }
writes() { node -p 'require("./flows.json").filter((flow) => flow.label === "note").length'; }
