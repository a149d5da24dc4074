# shellcheck shell=bash
# Z-Wave JS UI with no radio. It takes a cookie or a JWT, and refuses a stranger with status 200.

install_app() {
	from_conda_forge nodejs=24
	from_npm zwave-js-ui@11.27.0
}

set_up() {
	mkdir store
	echo '{"gateway": {"type": 0, "authEnabled": true}, "mqtt": {"name": "private-broker", "disabled": true}}' \
		>store/settings.json
}

serve() { STORE_DIR=$DIR/store HOST=$ADDRESS DEFAULT_USERNAME=ada DEFAULT_PASSWORD=$PASSWORD exec zwave-js-ui; }
revoke() { rm -rf store/.session-secret store/sessions; }

# Each write replaces the file, so it is taken away and counted.
writes() {
	[[ ! -e store/note.txt ]] || mv store/note.txt "$(mktemp note.XXXXXX)"
	find . -maxdepth 1 -name 'note.*' | wc -l
}
