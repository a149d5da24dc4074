# shellcheck shell=bash
# Deluge's web UI, with no daemon behind it. It asks only for a password, and its API is JSON-RPC by POST.

install_app() { need_debian deluge-web; }

serve() {
	mkdir -p config
	cat >config/web.conf <<-JSON
		{"file": 2, "format": 1}{"pwd_salt": "salt", "pwd_sha1": "$(printf %s "salt$PASSWORD" | sha1sum | cut -c1-40)", "first_login": false}
	JSON
	exec deluge-web --do-not-daemonize --config "$DIR/config" --interface "$ADDRESS" --port "$PORT"
}
