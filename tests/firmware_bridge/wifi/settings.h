#define WIFI_NAME "network"
#define WIFI_PASSWORD "password"
#define WIFI_HOST "192.0.2.7"
