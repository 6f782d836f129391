/* For each row of a state and ports on standard input, prints a row of the next state, its
 * derivatives by the state, and those by the ports. */
#include <stdio.h>

#include "model.h"

enum { STATES = MODEL_STATE_WIDTH, PORTS = MODEL_PORT_WIDTH };

int main(void)
{
    float row[STATES + PORTS], jacobian[STATES * (STATES + PORTS)];
    const float *ports = PORTS > 0 ? row + STATES : NULL;
    for (;;) {
        for (int i = 0; i < STATES + PORTS; i++) {
            if (scanf("%f", row + i) != 1) return 0;
        }
        model_jacobian(row, ports, jacobian, PORTS > 0 ? jacobian + STATES * STATES : NULL);
        model_step(row, ports, row);
        for (int i = 0; i < STATES; i++) printf("%.9g ", row[i]);
        for (int i = 0; i < STATES * (STATES + PORTS); i++) printf("%.9g ", jacobian[i]);
        puts("");
    }
}
