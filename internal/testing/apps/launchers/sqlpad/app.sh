# shellcheck shell=bash
# SQLPad, which keeps its sessions in files.

install_app() {
	from_npm --omit=optional sqlpad@3.1.0
	# It would move to another port, because the tap has this one on 127.0.0.1.
	echo 'module.exports = async port => port' >"$INSTALL/node_modules/detect-port/index.js"
}

set_up() {
	sqlpad --dbPath "$DIR/db" --ip 127.0.0.3 --port 23010 &
	await curl -f http://127.0.0.3:23010/api/app
	curl -fsS -o /dev/null http://127.0.0.3:23010/api/signup \
		--json "{\"email\": \"ada@example.com\", \"password\": \"$PASSWORD\", \"passwordConfirmation\": \"$PASSWORD\"}"
}

serve() { exec sqlpad --dbPath "$DIR/db" --ip "$ADDRESS" --port "$PORT"; }
revoke() { rm -f db/sessions/*; }
writes() { wc -l <db/queries.db; }
