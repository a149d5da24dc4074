# shellcheck shell=bash
# Request Tracker on SQLite. It shows its form at any address, and takes a write only with its own Referer.

install_app() {
	preseed 'request-tracker5 request-tracker5/dbconfig-install boolean false'
	need_debian sqlite3 rt5-db-sqlite rt5-standalone request-tracker5
}

export RT_SITE_CONFIG=$DIR/config.pm RT_SITE_CONFIG_DIR=/dev/null

set_up() {
	cat >config.pm <<-'PERL'
		Set($DatabaseType, 'SQLite');
		Set($DatabaseName, "$ENV{DIR}/rt.db");
		Set($WebDomain, '127.0.0.1');
		Set($WebPort, $ENV{PORT});
		Set($LogToSyslog, undef);
		Set($MailCommand, 'testfile');
		$RT::MasonDataDir = "$ENV{DIR}/mason";
		$RT::MasonSessionDir = "$ENV{DIR}/sessions";
		1;
	PERL
	mkdir mason sessions
	echo "$PASSWORD" >password
	rt-setup-database-5 --action init --dba-password '' --root-password-file password
	sqlite rt.db "update Users set Name = 'ada' where Name = 'root'"
}

serve() { exec /usr/share/request-tracker5/libexec/rt-server --listen "$ADDRESS:$PORT" --port "$PORT" --max-workers 3; }
revoke() { find sessions -type f -delete; }
writes() { sqlite rt.db 'select count(*) from Tickets'; }
