/* Moves 5.00 from "orders" to "ledger", once for each key that it is given.
 *
 *   cc transfer.c $(pkg-config --cflags --libs xatm-c) */

#include <stdio.h>
#include <xatm/xatm.h>

static int transfer(xatm_tx* tx, void* context) {
  const xatm_value cents = xatm_int(*(const int*)context);
  uint64_t debited = 0;
  if (xatm_exec(tx, "orders", "UPDATE account SET cents = cents - ? WHERE id = 7", &cents, 1,
                &debited) != XATM_OK) {
    return 1;
  }
  if (debited != 1) {
    return xatm_reject(tx, "there is no account 7");
  }
  return xatm_exec(tx, "ledger", "UPDATE account SET cents = cents + $1 WHERE id = 9", &cents, 1,
                   NULL);
}

int main(int argc, char** argv) {
  const xatm_options options = {.once = argc == 2 ? argv[1] : NULL};
  xatm_manager* manager = NULL;
  xatm_receipt receipt;
  int cents = 500;

  xatm_status status = xatm_open("xatm.toml", NULL, NULL, &manager);
  if (status == XATM_OK) {
    status = xatm_run(manager, &options, transfer, &cents, &receipt);
  }
  if (status == XATM_OK) {
    printf("%s %s\n", receipt.already_done ? "already done, by" : "committed", receipt.id);
  } else {
    fprintf(stderr, "%s\n", xatm_last_error()->message);
  }
  xatm_close(manager);
  return status == XATM_OK ? 0 : 1;
}
