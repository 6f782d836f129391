// Sums over samples and steps, in an order that never changes; `sums.rs` describes the jobs.

@group(0) @binding(1) var<storage, read> table: array<vec4u>;
@group(0) @binding(5) var<storage, read> frames: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> sums: array<vec4f>;

const OUTER = 0u;
const SCATTER = 1u;

fn turned(value: vec4f, by: u32) -> vec4f {
    let once = select(value, value.yzwx, (by & 1u) != 0u);
    return select(once, once.zwxy, (by & 2u) != 0u);
}

// Column r has `value` where `row` is r.
fn spread(value: vec4f, row: vec4u) -> mat4x4f {
    return mat4x4f(
        select(vec4f(), value, row == vec4u(0u)),
        select(vec4f(), value, row == vec4u(1u)),
        select(vec4f(), value, row == vec4u(2u)),
        select(vec4f(), value, row == vec4u(3u)),
    );
}

fn put(at: u32, block: mat4x4f) {
    var total = block;
    if p.adds != 0u {
        total += mat4x4f(sums[at], sums[at + 1u], sums[at + 2u], sums[at + 3u]);
    }
    sums[at] = total[0];
    sums[at + 1u] = total[1];
    sums[at + 2u] = total[2];
    sums[at + 3u] = total[3];
}

// A thread takes one job over a share of the frames, for one sample of each tile. Its 64 sums go
// to a column of its own.
@compute @workgroup_size(256)
fn reduce(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let own = id.x % p.tile_samples;
    let job = id.x / p.tile_samples;
    if job >= p.count {
        return;
    }
    let head = table[p.first + 3u * job];
    let quads = table[p.first + 3u * job + 1u] * p.tile_samples + own;
    let pitch = p.frame * p.tile_samples;
    let all = p.tiles * p.steps;
    let first = (id.z * all + min(id.y * p.span, all)) * pitch;
    let end = (id.z * all + min((id.y + 1u) * p.span, all)) * pitch;
    var a = mat4x4f();
    var b = mat4x4f();
    var c = mat4x4f();
    var d = mat4x4f();
    if head.x == OUTER {
        for (var f = first; f < end; f += pitch) {
            let upper = frames[f + quads.x];
            let lower = frames[f + quads.y];
            let left = frames[f + quads.z];
            let right = frames[f + quads.w];
            a += mat4x4f(left * upper.x, left * upper.y, left * upper.z, left * upper.w);
            b += mat4x4f(right * upper.x, right * upper.y, right * upper.z, right * upper.w);
            c += mat4x4f(left * lower.x, left * lower.y, left * lower.z, left * lower.w);
            d += mat4x4f(right * lower.x, right * lower.y, right * lower.z, right * lower.w);
        }
    } else if head.x == SCATTER {
        let first_rows = table[p.first + 3u * job + 2u];
        let index = head.y * p.tile_samples + own;
        for (var f = first; f < end; f += pitch) {
            let row = min(vec4u(max(frames[f + index], vec4f())), vec4u(head.z)) - first_rows;
            a += spread(turned(frames[f + quads.x], head.w), row);
            b += spread(turned(frames[f + quads.y], head.w >> 2u), row);
            c += spread(turned(frames[f + quads.z], head.w >> 4u), row);
            d += spread(turned(frames[f + quads.w], head.w >> 6u), row);
        }
    } else {
        for (var f = first; f < end; f += pitch) {
            let at = f + quads;
            a += mat4x4f(frames[at.x], frames[at.y], frames[at.z], frames[at.w]);
        }
    }
    let column = (id.z * grid.y + id.y) * p.tile_samples + own;
    let at = (p.columns_first + column * p.column_pitch) / 4u + 16u * job;
    put(at, a);
    put(at + 4u, b);
    put(at + 8u, c);
    put(at + 12u, d);
}

var<workgroup> slices: array<vec4f, 256>;

// Adds up each member's columns. Sixteen threads share the columns of a quad.
@compute @workgroup_size(16, 16)
fn total(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    var sum = vec4f();
    for (var column = id.y; column < p.count; column += 16u) {
        sum += sums[(p.columns_first + (id.z * p.count + column) * p.column_pitch) / 4u + id.x];
    }
    slices[thread] = sum;
    workgroupBarrier();
    if id.y == 0u {
        for (var slice = 1u; slice < 16u; slice++) {
            sum += slices[thread + 16u * slice];
        }
        sums[id.z * p.adjoint_pitch / 4u + id.x] = sum;
    }
}
