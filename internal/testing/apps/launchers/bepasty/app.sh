# shellcheck shell=bash
# bepasty, a pastebin. It asks only for a password, in the bar of every page, and its session is a signed cookie.

install_app() { need_debian bepasty; }

set_up() {
	mkdir items
	cat >bepasty.conf <<-'PYTHON'
		import os
		SECRET_KEY = os.urandom(16).hex()
		SESSION_COOKIE_SECURE = False
		STORAGE_FILESYSTEM_DIRECTORY = os.environ['DIR'] + '/items'
		PERMISSIONS = {os.environ['PASSWORD']: 'admin,list,create,modify,read,delete'}
	PYTHON
}

# Each start has a new key, which ends the sessions.
serve() { BEPASTY_CONFIG=$DIR/bepasty.conf exec bepasty-server --host "$ADDRESS" --port "$PORT"; }
writes() { find items -name '*.meta' | wc -l; }
