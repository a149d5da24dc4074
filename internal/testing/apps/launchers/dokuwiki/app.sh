# shellcheck shell=bash
# DokuWiki as a closed wiki. It takes SUBPATH.

install_app() { need_debian php-cli php-xml dokuwiki; }

set_up() {
	copy_source /usr/share/dokuwiki
	cp -rL /var/lib/dokuwiki/lib/{plugins,tpl} "$SHARED/www/lib"
	# On PHP's own server, index.php would act as a router that knows no SUBPATH.
	sed -i "s/'cli-server'/'none'/" "$SHARED/www/index.php"
	local conf=$SHARED/www/conf hash
	mkdir -p "$conf" data/{pages,attic,media,media_attic,media_meta,meta,cache,index,locks,log,tmp}
	cp /etc/dokuwiki/{*.conf,dokuwiki.php,license.php,mediameta.php,manifest.json,plugins.required.php} "$conf"
	echo "<?php defined('DOKU_MAIN_CONF') || define('DOKU_MAIN_CONF', '$conf/');" >prepend.php
	cat >"$conf/local.php" <<-'PHP'
		<?php
		$conf = ['title' => 'Notes', 'useacl' => 1, 'superuser' => '@admin', 'savedir' => getenv('DIR') . '/data',
		  'updatecheck' => 0, 'dnslookups' => 0, 'disableactions' => 'register'] + $conf;
	PHP
	printf '*\t@ALL\t0\n*\t@user\t8\n' >"$conf/acl.auth.php"
	hash=$(php -r 'echo password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT);')
	echo "ada:$hash:Ada:ada@example.test:admin,user" >"$conf/users.auth.php"
	echo 'The private start page.' >data/pages/start.txt
}

serve() { serve_php "$SHARED/www" -d auto_prepend_file="$DIR/prepend.php"; }

# The salt is what makes the lasting cookie good.
revoke() { rm -f sessions/sess_* data/meta/_htcookiesalt*; }
