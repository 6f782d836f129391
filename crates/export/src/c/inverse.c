
static const $name_word $name_inverse_code[] = {$inverse_code};
static const $name_word $name_inverse_results[] = {$inverse_results};

void $name_inverse(const float *state, const float *acceleration, const float *ports,
                   float *actuation)
{
    float frame[$inverse_slots], *next = frame;
    int i;
    for (i = 0; i < $NAME_STATE_WIDTH; i++) *next++ = state[i] - $name_datum[i];
    for (i = 0; i < $NAME_ACCELERATION_WIDTH; i++) *next++ = acceleration[i];
    for (i = 0; i < $NAME_PORT_WIDTH; i++) *next++ = ports ? ports[i] : 0.0f;
    $name_run($name_inverse_code, frame);
    for (i = 0; i < $NAME_ACTUATION_WIDTH; i++) actuation[i] = frame[$name_inverse_results[i]];
}
