#include <stdio.h>

#include "weir/weir.h"

static int print_rows(void* context, const char* text, size_t size, int last) {
  const int written = fwrite(text, 1, size, context) == size && (!last || fflush(context) == 0);
  return written ? WEIR_OK : WEIR_FAILED;
}

int main(void) {
  const char* spec = "{by: client, time: ts, every: 5m, agg: [sent=sum(bytes)]}";
  const weir_ports ports = {.context = stdout, .rows = print_rows};
  weir_engine* engine = NULL;
  weir_producer* producer = NULL;
  char* error = NULL;

  weir_status status = weir_engine_start(spec, &ports, &engine, &error);
  if (status == WEIR_OK) status = weir_producer_open(engine, "stdin", NULL, &producer, &error);
  char chunk[65536];
  size_t size = 0;
  while (status == WEIR_OK && (size = fread(chunk, 1, sizeof chunk, stdin)) > 0) {
    status = weir_push(producer, chunk, size, 0, 0, &error);
  }
  if (status == WEIR_OK) status = weir_engine_close(engine, &error);

  if (error != NULL) fprintf(stderr, "%s\n", error);
  weir_message_free(error);
  weir_producer_free(producer);
  weir_engine_free(engine);
  return status == WEIR_OK ? 0 : 1;
}
