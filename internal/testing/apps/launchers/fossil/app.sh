# shellcheck shell=bash
# Fossil's web interface, as a public repository with its default settings.

install_app() { need_debian fossil; }

set_up() {
	fossil init --admin-user ada notes.fossil
	fossil user password ada "$PASSWORD" -R notes.fossil
	fossil user contact ada ada@example.test -R notes.fossil
}

serve() { exec fossil server --nojail --port "$ADDRESS:$PORT" notes.fossil; }
revoke() { USER=ada fossil sql -R notes.fossil 'update user set cookie = null, cexpire = 0'; }
