# shellcheck shell=bash
# What several launchers need.

# from_npm PACKAGE@VERSION...
from_npm() {
	need_node 22
	say "installing $* from npm into .tools"
	npm install --prefix "$INSTALL" --no-audit --no-fund --ignore-scripts --loglevel=error "$@" >/dev/null
}

# from_conda_forge PACKAGE=VERSION...
from_conda_forge() {
	local verb=create
	have micromamba || die "install micromamba, which fetches $* from conda-forge"
	[[ ! -d $INSTALL/env/conda-meta ]] || verb=install
	say "installing $* from conda-forge into .tools"
	micromamba "$verb" -q -y -p "$INSTALL/env" --override-channels -c conda-forge "$@" >/dev/null
}

# await COMMAND... repeats a command until it succeeds, for a minute at most.
await() {
	local deadline=$((SECONDS + 60))
	until "$@" &>/dev/null; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.1
	done
}

# run_node SCRIPT runs one of the launcher's scripts beside the packages that it imports.
run_node() {
	ln -sfn "$INSTALL/node_modules" node_modules
	cp "$HERE/$1" .
	exec node "$1"
}

# copy_source FOLDER copies a Debian package's files to $SHARED/www. Some of their links lead nowhere.
copy_source() {
	cp -rL "$1" "$SHARED/www" 2>/dev/null || [[ -d $SHARED/www ]]
}

# serve_php FOLDER [FLAG...] serves a folder under $SUBPATH.
serve_php() {
	mkdir -p sessions "$(dirname "www$SUBPATH")"
	ln -sfn "$1" "www$SUBPATH"
	PHP_CLI_SERVER_WORKERS=3 exec php -q -d opcache.enable_cli=1 -d session.save_path="$DIR/sessions" "${@:2}" \
		-S "$ADDRESS:$PORT" -t www
}

sqlite() { sqlite3 -cmd '.timeout 5000' "$@"; }

mariadb_flags=(--no-defaults --datadir="$DIR/db" --user="$(id -un)" --innodb-log-file-size=4M
	--innodb-flush-log-at-trx-commit=0)

create_mariadb() {
	mariadb-install-db "${mariadb_flags[@]}" --auth-root-authentication-method=normal --skip-test-db >/dev/null
}

start_mariadb() {
	mariadbd "${mariadb_flags[@]}" --socket="$DIR/db.sock" --pid-file="$DIR/db.pid" --skip-networking &
	await in_mariadb 'select 1'
}

in_mariadb() { mariadb --no-defaults -uroot -S "$DIR/db.sock" -Ne "$1"; }

# create_ldap SCHEMA... makes a directory that ada rules, from the LDIF on standard input.
create_ldap() {
	printf 'include /etc/ldap/schema/%s.schema\n' "$@" >slapd.conf
	cat >>slapd.conf <<-CONF
		database ldif
		directory db
		suffix dc=example,dc=com
		rootdn cn=ada,dc=example,dc=com
		rootpw $PASSWORD
	CONF
	mkdir db
	slapadd -f slapd.conf
}

random_hex() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }
