/* The handlers that serve the dashboard's page and files. */
#ifndef PENCILD_ASSETS_H
#define PENCILD_ASSETS_H

#include "http/exchange.h"

pencil_status get_dashboard(Exchange *exchange);
pencil_status get_dashboard_file(Exchange *exchange);

#endif
