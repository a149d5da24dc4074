# shellcheck shell=bash
# The protected page of Tomcat's examples. The container shows its form at the address that was asked for.

install_app() { need_debian default-jre-headless tomcat10-common tomcat10-examples; }

serve() {
	mkdir -p conf temp webapps
	cat >conf/users.xml <<-XML
		<tomcat-users><user username="ada" password="$PASSWORD" roles="tomcat"/></tomcat-users>
	XML
	cat >conf/web.xml <<-'XML'
		<web-app>
		  <servlet><servlet-name>default</servlet-name><servlet-class>org.apache.catalina.servlets.DefaultServlet</servlet-class></servlet>
		  <servlet><servlet-name>jsp</servlet-name><servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class></servlet>
		  <servlet-mapping><servlet-name>default</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
		  <servlet-mapping><servlet-name>jsp</servlet-name><url-pattern>*.jsp</url-pattern></servlet-mapping>
		</web-app>
	XML
	cat >conf/server.xml <<-XML
		<Server port="-1"><Service name="Catalina">
		  <Connector address="$ADDRESS" port="$PORT" bindOnInit="false"/>
		  <Engine name="Catalina" defaultHost="localhost">
		    <Realm className="org.apache.catalina.realm.MemoryRealm" pathname="conf/users.xml"/>
		    <Host name="localhost"><Context path="/examples" docBase="/usr/share/tomcat10-examples/examples">
		      <Resources allowLinking="true"/>
		    </Context></Host>
		  </Engine>
		</Service></Server>
	XML
	CATALINA_BASE=$DIR CATALINA_OPTS=-XX:TieredStopAtLevel=1 exec /usr/share/tomcat10/bin/catalina.sh run
}
