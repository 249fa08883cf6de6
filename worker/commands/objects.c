/* Fields by the ids that rank 0 gave them. */
#include "base/scope.h"
#include "objects/field.h"
#include "state.h"

#include <stdlib.h>

static Object **find_link(Worker *worker, ObjectId id) {
    Object **link = &worker->objects[id % OBJECT_BUCKETS];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

pencil_field *find_field(Worker *worker, ObjectId id) {
    Object *object = *find_link(worker, id);
    return object ? &object->field : NULL;
}

void note_write(Worker *worker, ObjectId id) {
    HOLD(&worker->objects_lock);
    Object *object = *find_link(worker, id);
    if (object)
        object->version = ++worker->writes;
}

uint64_t worker_field_version(Worker *worker, ObjectId id) {
    HOLD(&worker->objects_lock);
    const Object *object = *find_link(worker, id);
    return object ? object->version : 0;
}

pencil_status add_object(Worker *worker, ObjectId id, Object **object) {
    *object = calloc(1, sizeof **object);
    if (!*object)
        return FAIL_NO_MEMORY("a field", sizeof **object, -1);
    (*object)->id = id;
    HOLD(&worker->objects_lock);
    *find_link(worker, id) = *object;
    return PENCIL_OK;
}

void remove_object(Worker *worker, ObjectId id) {
    Object **link = find_link(worker, id), *object = *link;
    if (!object)
        return;
    pthread_mutex_lock(&worker->objects_lock);
    *link = object->next;
    pthread_mutex_unlock(&worker->objects_lock);
    field_release(&object->field);
    free(object);
}

void remove_all_objects(Worker *worker) {
    for (int bucket = 0; bucket < OBJECT_BUCKETS; bucket++)
        while (worker->objects[bucket])
            remove_object(worker, worker->objects[bucket]->id);
}
