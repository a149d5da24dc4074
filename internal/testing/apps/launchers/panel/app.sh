# shellcheck shell=bash
# Panel with its own login page: a signed cookie, and all data over a WebSocket. A new key ends the sessions.

install_app() { from_conda_forge panel=1 python=3.12; }

set_up() {
	echo "{\"lovelace\": \"$PASSWORD\"}" >users.json
	cat >notes.py <<-PY
		import panel
		panel.template.BootstrapTemplate(title="Private notes", main=[f"Hello, {panel.state.user}"]).servable()
	PY
}

serve() {
	exec panel serve notes.py --address "$ADDRESS" --port "$PORT" --allow-websocket-origin "${ORIGIN#http://}" \
		--basic-auth users.json --cookie-secret "$(random_hex)"
}
