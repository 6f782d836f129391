// The elementary functions, for a type $T that is f32 or vec4f. WebGPU lets its own sine be off by
// 2⁻¹¹ and promises no relative accuracy for tanh, atan2 or a logarithm near their zeros, so those
// are Taylor series here.

fn tanh_$T(x: $T) -> $T {
    // The bound keeps the exponential finite, and lets a NaN through.
    let up = exp(2.0 * select(x, $T(10.0), x > $T(10.0)));
    let s = x * x;
    let high = ((s * 0.0035921280 - 0.0088632355) * s + 0.021869489) * s - 0.053968254;
    let near = x + x * s * ((high * s + 0.13333333) * s - 0.33333334);
    return select((up - 1.0) / (up + 1.0), near, abs(x) < $T(0.4));
}

// sin(x + offset π)
fn sin_$T(x: $T, offset: f32) -> $T {
    let turns = round(x * 0.31830987 + offset);
    let k = offset - turns;
    // π in three parts, of which the first have so few bits that small multiples are exact.
    let reduced = fma(k, $T(1.509958e-7), fma(k, $T(9.675026e-4), fma(k, $T(3.140625), x)));
    let r = select(reduced, $T(1.6), abs(reduced) > $T(1.6));
    let s = r * r;
    let high = ((s * 1.6059044e-10 - 2.505211e-8) * s + 2.755732e-6) * s - 1.984127e-4;
    let sine = r + r * s * ((high * s + 8.333334e-3) * s - 0.16666667);
    return (1.0 - 4.0 * fract(turns * 0.5)) * sine;
}

// atanh(t) / t at s = t², and atan(t) / t at s = −t².
fn odd_series_$T(s: $T) -> $T {
    return (((s * 0.11111111 + 0.14285715) * s + 0.2) * s + 0.33333334) * s + 1.0;
}

// ln y, given y − 1 too.
fn log_$T(y: $T, excess: $T) -> $T {
    let t = excess / (excess + 2.0);
    return select(log(y), 2.0 * t * odd_series_$T(t * t), abs(excess) < $T(0.3));
}

fn atan2_$T(y: $T, x: $T) -> $T {
    let is_steep = abs(x) < abs(y);
    let larger = select(abs(x), abs(y), is_steep);
    var t = select(abs(y), abs(x), is_steep) / select(larger, $T(1.0), larger == $T());
    // Halving the angle twice brings its tangent under 0.2.
    t /= 1.0 + sqrt(1.0 + t * t);
    t /= 1.0 + sqrt(1.0 + t * t);
    var angle = 4.0 * t * odd_series_$T(-t * t);
    angle = select(angle, 1.5707964 - angle, is_steep);
    angle = select(angle, 3.1415927 - angle, x < $T());
    return select(angle, -angle, y < $T());
}

// Formula 7.1.26 of Abramowitz and Stegun, and the series near zero.
fn erf_$T(x: $T) -> $T {
    let t = 1.0 / (1.0 + 0.3275911 * abs(x));
    let s = x * x;
    let tail = (((t * 1.0614054 - 1.4531521) * t + 1.4214138) * t - 0.28449672) * t + 0.2548296;
    let high = (s * -7.5757576e-4 + 4.6296296e-3) * s - 0.023809524;
    let near = 1.1283792 * x * (((high * s + 0.1) * s - 0.33333334) * s + 1.0);
    return select(sign(x) * (1.0 - tail * t * exp(-s)), near, abs(x) < $T(0.5));
}

// WebGPU leaves the powers of zero and of negative numbers undefined.
fn pow_$T(x: $T, y: $T) -> $T {
    let size = select(pow(abs(x), y), $T(), (x == $T()) & (y > $T()));
    let of_negative = select(sqrt(x), size * (1.0 - 4.0 * fract(y * 0.5)), y == floor(y));
    return select(select(size, of_negative, x < $T()), $T(1.0), y == $T());
}
