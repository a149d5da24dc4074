# shellcheck shell=bash
# MinIO's console. Its cookie holds temporary keys for the S3 API, which has a port of its own.

install_app() { from_conda_forge minio-server=2025.01.20; }
set_up() { mkdir -p data/ada-private-bucket; }

serve() {
	MINIO_ROOT_USER=ada MINIO_ROOT_PASSWORD=$PASSWORD MINIO_UPDATE=off \
		exec minio server data --address "$ADDRESS:$((PORT - 20000))" --console-address "$ADDRESS:$PORT"
}

revoke() { rm -rf data/.minio.sys/config/iam/sts; }
