#include "service/service.h"

#include <unistd.h>

void service_retract(Service *service) {
    if (!atomic_exchange(&service->is_advertised, false))
        return;
    if (service->options.connection_file)
        unlink(service->options.connection_file);
    listener_unlink(&service->listener);
}

void service_stop(Service *service, bool in_a_hurry) {
    if (in_a_hurry) {
        service->in_a_hurry = true;
        service_retract(service);
    }
    inbox_drain(&service->dispatcher.inbox);
    scheduler_cancel_all(&service->scheduler, in_a_hurry);
}
