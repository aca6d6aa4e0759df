app: prod/nginx
dir: /etc/nginx
check: nginx -t -c "$CONFIGCENTER_STAGED/nginx.conf"
reload: systemctl reload nginx
