# shellcheck shell=bash
# MLflow's tracking server with its basic-auth app.

install_app() { from_conda_forge mlflow=3.10.1 flask-wtf; }

set_up() {
	cat >auth.ini <<-EOF
		[mlflow]
		default_permission = READ
		database_uri = sqlite:///auth.db
		admin_username = ada
		admin_password = $PASSWORD
	EOF
	python -c 'import mlflow; mlflow.MlflowClient("sqlite:///mlflow.db").create_experiment("private_experiment")'
}

serve() {
	MLFLOW_AUTH_CONFIG_PATH=auth.ini MLFLOW_FLASK_SERVER_SECRET_KEY=$(random_hex) MLFLOW_DISABLE_TELEMETRY=true \
		MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false exec mlflow server --app-name basic-auth --workers 1 \
		--backend-store-uri sqlite:///mlflow.db --host "$ADDRESS" --port "$PORT"
}
