# shellcheck shell=bash
# LemonLDAP::NG's portal, with its accounts in SQLite. Its form has a token that works once.
# It would remember a revoked session for 15 s, so that cache is off.

install_app() {
	need_debian sqlite3 starlet lib{dbd-sqlite3,gd-securityimage,image-magick,email-sender,mime-tools,string-random,lemonldap-ng-portal}-perl
}

set_up() {
	mkdir -p conf cache notifications {,p}sessions/lock
	sqlite users.db "create table users (uid, password, cn); insert into users values ('ada', '$PASSWORD', 'Ada Lovelace')"
}

serve() {
	sed "s#/var/lib/lemonldap-ng#$DIR#g; s#auth\.example\.com#127.0.0.1#" /var/lib/lemonldap-ng/conf/lmConf-1.json >conf/lmConf-1.json
	cat >portal.ini <<-INI
		[all]
		logger = Lemonldap::NG::Common::Logger::Std
		userLogger = Lemonldap::NG::Common::Logger::Std
		[configuration]
		type = File
		dirName = $DIR/conf
		[portal]
		portal = $ORIGIN/
		domain = 127.0.0.1
		staticPrefix = /static
		templateDir = /usr/share/lemonldap-ng/portal/templates
		languages = en, fr
		handlerInternalCache = 0
		authentication = DBI
		passwordDB = DBI
		dbiAuthChain = dbi:SQLite:$DIR/users.db
		dbiAuthTable = users
		dbiAuthLoginCol = uid
		dbiAuthPasswordCol = password
	INI
	LLNG_DEFAULTCONFFILE=$DIR/portal.ini exec plackup -s Starlet --max-workers 4 --listen "$ADDRESS:$PORT" \
		-MLemonldap::NG::Portal::Main -e 'enable "Static", path => qr{^/static/}, root => "/usr/share/lemonldap-ng/portal/htdocs";
			Lemonldap::NG::Portal::Main->run({})'
}

revoke() { find sessions cache -type f -delete; }
