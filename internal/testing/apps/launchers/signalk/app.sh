# shellcheck shell=bash
# Signal K's admin UI: a React app with hash routes and a JWT in a cookie. A new key ends the sessions.

install_app() {
	from_npm signalk-server@2.23.0
	# It looks for its admin UI where a global install puts it.
	mkdir -p "$INSTALL/node_modules/signalk-server/node_modules"
	ln -sfn ../../@signalk "$INSTALL/node_modules/signalk-server/node_modules/@signalk"
}

serve() {
	KEY=$(random_hex) NODE_PATH=$INSTALL/node_modules node -e '
		const users = [{username: "lovelace", type: "admin", password: require("bcryptjs").hashSync(process.env.PASSWORD)}]
		console.log(JSON.stringify({users, secretKey: process.env.KEY}))' >security.json
	echo '{"mdns": false, "security": {"strategy": "./tokensecurity"}, "pipedProviders": [],
		"interfaces": {"nmea-tcp": false, "tcp": false}}' >settings.json
	SIGNALK_DISABLE_SERVER_UPDATES=1 run_node server.cjs
}
