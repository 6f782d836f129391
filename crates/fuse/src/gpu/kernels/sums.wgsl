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

fn quads_at(at: vec4u) -> mat4x4f {
    return mat4x4f(frames[at.x], frames[at.y], frames[at.z], frames[at.w]);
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
    let tile_samples = p.tile_samples;
    let own = id.x % tile_samples;
    let job = id.x / tile_samples;
    if job >= p.count {
        return;
    }
    let head = table[p.first + 3u * job];
    let first_rows = table[p.first + 3u * job + 1u];
    let uses = table[p.first + 3u * job + 2u];
    let pitch = p.frame * tile_samples;
    let all = p.tiles * p.steps;
    let first = (id.z * all + min(id.y * p.span, all)) * pitch;
    let end = (id.z * all + min((id.y + 1u) * p.span, all)) * pitch;
    let index = head.y * tile_samples + own;
    var a = mat4x4f();
    var b = mat4x4f();
    var c = mat4x4f();
    var d = mat4x4f();
    if first < end {
        var at = uses.x;
        loop {
            let quads = table[at] * tile_samples + own;
            var f = first;
            if head.x == OUTER {
                loop {
                    let terms = quads_at(f + quads);
                    a += outer(terms[0], terms[2]);
                    b += outer(terms[0], terms[3]);
                    c += outer(terms[1], terms[2]);
                    d += outer(terms[1], terms[3]);
                    f += pitch;
                    continuing { break if f >= end; }
                }
            } else if head.x == SCATTER {
                loop {
                    let terms = quads_at(f + quads);
                    let nearest = min(vec4u(max(frames[f + index], vec4f())), vec4u(head.z));
                    let row = nearest - first_rows;
                    a += spread(turned(terms[0], head.w), row);
                    b += spread(turned(terms[1], head.w >> 2u), row);
                    c += spread(turned(terms[2], head.w >> 4u), row);
                    d += spread(turned(terms[3], head.w >> 6u), row);
                    f += pitch;
                    continuing { break if f >= end; }
                }
            } else {
                loop {
                    a += quads_at(f + quads);
                    f += pitch;
                    continuing { break if f >= end; }
                }
            }
            at++;
            continuing { break if at >= uses.y; }
        }
    }
    let column = (id.z * grid.y + id.y) * tile_samples + own;
    let at = (p.columns_first + column * p.column_pitch) / 4u + 16u * job;
    put(at, a);
    put(at + 4u, b);
    put(at + 8u, c);
    put(at + 12u, d);
}

var<workgroup> slices: array<vec4f, 256>;

// Adds up each member's columns. The columns of a quad are shared among `p.slices` threads.
@compute @workgroup_size(256)
fn total(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let sharers = p.slices;
    let width = 256u / sharers;
    let quad = group.x * width + thread % width;
    let pitch = p.column_pitch / 4u;
    let count = select(0u, p.count, quad < pitch);
    let first = p.columns_first / 4u + group.z * count * pitch + quad;
    var sum = vec4f();
    for (var column = thread / width; column < count; column += sharers) {
        sum += sums[first + column * pitch];
    }
    slices[thread] = sum;
    workgroupBarrier();
    if thread < width && quad < pitch {
        for (var other = thread + width; other < 256u; other += width) {
            sum += slices[other];
        }
        sums[group.z * p.adjoint_pitch / 4u + quad] = sum;
    }
}
