#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

/* weir for C, and for languages that call C: a spec as text, bytes in, rows and rejects out.
 * It follows weir/engine.h, whose contracts hold here too.
 *
 * A function that can fail returns a weir_status. If that is neither WEIR_OK nor WEIR_TRY_LATER,
 * and `error` is not null, `*error` is a message to give to weir_message_free(). Otherwise `*error`
 * is null. Arguments are copied, and handles must not be null except where they are freed. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(readability-identifier-naming) */

typedef enum weir_status {
  WEIR_OK = 0,
  /* The engine is full, or a callback is busy. Nothing was taken. */
  WEIR_TRY_LATER = 1,
  /* The spec is wrong, or does not fit the input. */
  WEIR_INVALID_ARGUMENT = 2,
  /* An input could not be read to its end, or a reject had nowhere to go. */
  WEIR_DATA_LOSS = 3,
  WEIR_CANCELLED = 4,
  /* Anything else, such as a callback that failed or a push after closing. */
  WEIR_FAILED = 5
} weir_status;

/* Safe from any thread. */
typedef struct weir_engine weir_engine;
/* One ordered stream into an engine. For one thread at a time. */
typedef struct weir_producer weir_producer;
/* Combines partials, as weir/partials.h describes. For one thread at a time. */
typedef struct weir_merger weir_merger;

/* Callbacks run on the engine's threads, one at a time, and may call only weir_engine_counters()
 * and weir_engine_cancel(). Their text lives only for the call, and does not end in a zero byte.
 * `rows` and `rejects` answer WEIR_OK, or WEIR_TRY_LATER to be offered the same again after a
 * pause. Any other answer stops the engine. */
typedef struct weir_ports {
  /* The first argument of every callback. It outlives the engine. */
  void* context;
  /* The next piece of the output, perhaps empty. `last` says that a buffered sink should flush. */
  int (*rows)(void* context, const char* text, size_t size, int last);
  /* Whole lines of JSON, one for each rejected event. If null, a reject stops the engine. */
  int (*rejects)(void* context, const char* lines, size_t size);
  /* Advice for a person. May be null. */
  void (*warning)(void* context, const char* text, size_t size);
  /* Everything that the named producer pushed, up to and with `token`, has left. May be null. */
  void (*acknowledge)(void* context, const char* producer, size_t size, uint64_t token);
} weir_ports;

/* Always, events = grouped + filtered + rejected. */
typedef struct weir_counters {
  uint64_t events;
  uint64_t grouped;
  uint64_t filtered;
  uint64_t rejected;
  uint64_t rows;
  uint64_t bytes;
  uint64_t open_groups;
  uint64_t state_bytes;
} weir_counters;

/* Bits of weir_push()'s `flags`. */
enum {
  /* The bytes are one JSON object. A producer takes either events or chunks, not both. */
  WEIR_PUSH_EVENT = 1,
  /* Answers WEIR_TRY_LATER in place of waiting. */
  WEIR_PUSH_TRY = 2,
  /* `token` counts, and is acknowledged. */
  WEIR_PUSH_TOKEN = 4
};

/* `spec` is YAML or JSON, as for `weir group --config`. On failure, `*engine` is null. */
weir_status weir_engine_start(const char* spec, const weir_ports* ports, weir_engine** engine,
                              char** error);
/* Waits until what was pushed is folded, and the windows that it closed have left. */
weir_status weir_engine_sync(weir_engine* engine, char** error);
/* Emits every open window now, marked partial. */
weir_status weir_engine_flush(weir_engine* engine, char** error);
/* Ends the input, emits what is open, and returns after the last callback. */
weir_status weir_engine_close(weir_engine* engine, char** error);
/* Stops without emitting what is open, and without waiting. */
void weir_engine_cancel(weir_engine* engine);
weir_status weir_engine_counters(const weir_engine* engine, weir_counters* counters, char** error);
/* An engine that still runs first emits what is open, marked partial. */
void weir_engine_free(weir_engine* engine);

/* `name` appears in rejects and acknowledgements. Producers with one `source` share a watermark.
 * Either may be null. On failure, `*producer` is null. A producer may outlive its engine. */
weir_status weir_producer_open(weir_engine* engine, const char* name, const char* source,
                               weir_producer** producer, char** error);
/* The next bytes of the input, cut anywhere. Waits while the engine is full. */
weir_status weir_push(weir_producer* producer, const char* bytes, size_t size, unsigned flags,
                      uint64_t token, char** error);
/* Ends this input. Fails if it was cut short. */
weir_status weir_producer_close(weir_producer* producer, char** error);
/* Closes it too. */
void weir_producer_free(weir_producer* producer);

/* Checkpoints: see weir/checkpoint.h. */

typedef struct weir_host {
  /* The first argument of both callbacks. Each answers WEIR_OK, or the checkpoint fails. */
  void* context;
  /* Runs at the cut, as a callback of weir_ports would, and points to bytes to store with it, such
   * as how long the output is. They stay valid until weir_engine_save() returns. May be null. */
  int (*at_cut)(void* context, const char** state, size_t* size);
  /* Makes what left by the ports before the cut durable, while the engine goes on. May be null. */
  int (*sync)(void* context);
} weir_host;

/* How much of a producer's input the restored checkpoint holds. All zero if it has none. */
typedef struct weir_position {
  uint64_t offset;
  uint64_t lines;
  uint64_t token;
  int has_token;
  int ended;
} weir_position;

/* As weir_engine_start(), but holds the checkpoint directory, and goes on from what that has. The
 * output goes on as it was at the cut. Open the producers, and then call weir_engine_sync(). */
weir_status weir_engine_resume(const char* spec, const weir_ports* ports, const char* directory,
                               weir_engine** engine, char** error);
/* Whether it was restored. If so, the arguments get the host's bytes, which live as long as the
 * engine, and whether the job had finished. */
int weir_engine_restored(const weir_engine* engine, const char** state, size_t* size,
                         int* finished);
/* As weir_producer_open(), but checkpoints hold its position under `name`, which is not null. With
 * `replays`, push its bytes again from their start; otherwise, what follows `*position`. */
weir_status weir_producer_resume(weir_engine* engine, const char* name, const char* source,
                                 int replays, weir_position* position, weir_producer** producer,
                                 char** error);
/* Takes a checkpoint of an engine from weir_engine_resume(). `host` may be null. With `suspend`,
 * the engine stops at the cut, and does not emit what is open. */
weir_status weir_engine_save(weir_engine* engine, const weir_host* host, int suspend, char** error);

/* An engine whose spec has `partials: true` gives partials to `rows`. Here `spec` is their job,
 * without that key for rows, or with it for further partials. On failure, `*merger` is null. */
weir_status weir_merger_start(const char* spec, const weir_ports* ports, weir_merger** merger,
                              char** error);
/* The next bytes of a file of partials, cut anywhere. `name` is for messages, and may be null. */
weir_status weir_merger_push(weir_merger* merger, const char* name, const char* bytes, size_t size,
                             char** error);
/* Ends that file. Fails if it was cut short. */
weir_status weir_merger_end_file(weir_merger* merger, const char* name, char** error);
/* Emits the merged windows, and returns after the last callback. */
weir_status weir_merger_close(weir_merger* merger, char** error);
/* A merger that was not closed emits nothing. */
void weir_merger_free(weir_merger* merger);

void weir_message_free(char* message);

/* NOLINTEND(readability-identifier-naming) */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
