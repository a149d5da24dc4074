# shellcheck shell=bash
# MeshCentral: the session is a signed pair of cookies, and all data goes over a WebSocket. A new key ends the sessions.

install_app() { from_npm meshcentral@1.1.55 otplib@12.0.1; }

meshcentral() { node "$INSTALL/node_modules/meshcentral" --datapath "$DIR/data" --filespath "$DIR/files" "$@"; }

set_up() {
	mkdir data
	echo '{"settings": {}, "domains": {"": {}}}' >data/config.json
	meshcentral --createaccount lovelace --pass "$PASSWORD" --email ada@example.com
}

serve() {
	cat >data/config.json <<-JSON
		{"settings": {"port": $PORT, "portBind": "$ADDRESS", "exactPorts": true, "redirPort": 0, "mpsPort": 0,
		  "tlsOffload": true, "selfUpdate": false, "autoBackup": false, "agentTimeStampServer": false,
		  "sessionKey": "$(random_hex)"},
		 "domains": {"": {}}}
	JSON
	meshcentral --cert 127.0.0.1
}
