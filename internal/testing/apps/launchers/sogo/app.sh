# shellcheck shell=bash
# SOGo behind nginx, with MariaDB and memcached on private sockets, and no mail server.

install_app() { need_debian php-cli nginx:nginx-light mariadb-server-core mariadb-client-core memcached sogo; }

set_up() {
	create_mariadb
	start_mariadb
	in_mariadb "create database sogo; create table sogo.users select 'ada' c_uid, 'ada' c_name,
		md5('$PASSWORD') c_password, 'Ada Lovelace' c_cn, 'ada@example.com' mail"
	in_mariadb shutdown
	wait
}

serve() {
	local db=mysql://root:@localhost:3306/sogo
	start_mariadb
	memcached -u "$(id -un)" -s "$DIR/cache.sock" &
	cat >nginx.conf <<-CONF
		daemon off; master_process off; pid nginx.pid; events {}
		http {
		  include /etc/nginx/mime.types; access_log off; client_body_temp_path tmp; proxy_temp_path tmp;
		  server {
		    listen $ADDRESS:$PORT;
		    location ~ ^/SOGo(?:\.woa)?/WebServerResources/(.*) { alias /usr/lib/GNUstep/SOGo/WebServerResources/\$1; }
		    location /SOGo {
		      proxy_pass http://127.0.0.3:$PORT;
		      proxy_set_header Host \$http_host;
		      proxy_buffer_size 16k; proxy_buffers 8 16k;
		      proxy_set_header x-webobjects-server-url $ORIGIN;
		    }
		  }
		}
	CONF
	# GNUstep would otherwise make a folder in the home that /etc/passwd names.
	sed "s|^GNUSTEP_USER_DEFAULTS_DIR=.*|GNUSTEP_USER_DEFAULTS_DIR=$DIR/defaults|" /etc/GNUstep/GNUstep.conf >gnustep.conf
	chmod 600 gnustep.conf
	export GNUSTEP_CONFIG_FILE=$DIR/gnustep.conf
	# sogod refuses to run as root, so it gets a user namespace in which it is someone else.
	MYSQL_UNIX_PORT=$DIR/db.sock unshare --map-user=65534 sogod -WONoDetach YES -WOLogFile - -WOPidFile "$DIR/sogo.pid" \
		-WOPort "127.0.0.3:$PORT" -WOWorkersCount 2 -SOGoMemcachedHost "$DIR/cache.sock" -SOGoTimeZone UTC \
		-SOGoMailSpoolPath "$DIR/spool" -SOGoLoginModule Calendar -SOGoProfileURL "$db/profiles" \
		-OCSFolderInfoURL "$db/folders" -OCSSessionsFolderURL "$db/sessions" \
		-SOGoUserSources "({type = sql; id = users; viewURL = \"$db/users\"; canAuthenticate = YES;
			userPasswordAlgorithm = md5;})" &
	await curl -f "http://127.0.0.3:$PORT/SOGo/"
	nginx -p "$DIR" -e stderr -c nginx.conf &
	# sogod can hang when it is asked to stop.
	trap 'kill -KILL 0' TERM
	wait
}

revoke() {
	in_mariadb 'delete from sogo.sessions'
	php -r 'fwrite(fsockopen("unix://cache.sock"), "flush_all noreply\r\n");'
}
