// Gathers the blocks into a grid of cells, and sums that up in a few integers.
// reference/scene.py defines the same numbers, and gives the reasons.
#include "common.h"
#include "blocks.h"

#define WEIGHT_SHIFT 6
#define GRID_SIDE 16
#define ONE 65536  // of a ratio in fixed point
#define SLOPE_OF_NOISE 4
#define CURVE_OF_NOISE 12
#define CALM_PERCENT 65
#define SHARP_PERCENT 25
#define LEAST_SLOPE 256
#define TEXT_CURVE (600 * 600)
#define BOLD_TEXT_CURVE (2000 * 2000)
#define TALL_ROWS 4
#define TEXT_TIMES_PICTURE 6
#define PICTURE_PERCENT 30
#define LARGEST_RATIO (1 << 30)

// The fields of the output.
enum {
    SLOPE, NOISE, DARKEST, BRIGHTEST, CHANGE, WIDESPREAD_CHANGE, PATTERN_PRODUCT, PATTERN_ENERGY,
    PATTERN_ENERGY_BEFORE, MIDDLE, PLAIN, EDGES, EDGE_RATIO, LEAST_BRIGHTENING, LEAST_DARKENING
};

typedef struct {
    long slope, noise;
    int level, level_before, darkest, brightest, change, block_noise, edge_slope, edge_curve;
} Cell;

typedef struct {
    Cell cells[GRID_SIDE * GRID_SIDE];
    int keys[GROUP_SIZE], weights[GROUP_SIZE];  // of the items in `percentile`
    int found, found_among;                     // by `percentile`
    int left, right, top, bottom;               // of the middle; the second of each pair is excluded
} Workspace;

// Of the items' values, each counted as often as its weight says: the one at this percentile, or 0, and how many
// items have a weight. Every item must call this together. Each finds its own rank by counting.
INLINE int2 percentile(__local Workspace *work, int count, int value, int weight, int percent)
{
    const int item = get_local_id(0);
    work->keys[item] = value;
    work->weights[item] = weight;
    if (item == 0)
        work->found = work->found_among = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (weight > 0) {
        int rank = 0, total = 0;
        for (int other = 0; other < count; other++) {
            const int other_weight = work->weights[other];
            rank += work->keys[other] < value + (other < item) ? other_weight : 0;
            total += other_weight;
        }
        const int wanted = (long)total * percent / 100;
        if (rank <= wanted && wanted < rank + weight) {
            int among = 0;
            for (int other = 0; other < count; other++)
                among += work->weights[other] > 0;
            work->found = value;
            work->found_among = among;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int2 found = (int2)(work->found, work->found_among);
    barrier(CLK_LOCAL_MEM_FENCE);
    return found;
}

// The sums and extremes over all cells.
INLINE void write_totals(__local const Cell *cells, int count, __global long *scene)
{
    long slope = 0, noise = 0;
    int darkest = INT_MAX, brightest = 0, change = 0;
    for (int i = 0; i < count; i++) {
        slope += cells[i].slope;
        noise += cells[i].noise;
        darkest = MIN(darkest, cells[i].darkest);
        brightest = MAX(brightest, cells[i].brightest);
        change = MAX(change, cells[i].change);
    }
    scene[SLOPE] = slope;
    scene[NOISE] = noise;
    scene[DARKEST] = darkest;
    scene[BRIGHTEST] = brightest;
    scene[CHANGE] = change;
}

// Now and in the frame before.
INLINE int2 levels_of(__local const Cell *cell)
{
    return (int2)(cell->level, cell->level_before);
}

INLINE int2 contrasts(__local const Cell *cells, int count)
{
    int2 total = 0, distances = 0;
    for (int i = 0; i < count; i++)
        total += levels_of(cells + i);
    const int2 mean = total / count;
    for (int i = 0; i < count; i++)
        distances += MAX(levels_of(cells + i) - mean, mean - levels_of(cells + i));
    return distances / count;
}

INLINE void write_patterns(__local const Cell *cells, int columns, int rows, int2 limits, __global long *scene)
{
    long product = 0, energy = 0, energy_before = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int right = axis ? 2 : 0, down = axis ? 0 : 2;
        for (int row = 0; row + down < rows; row++) {
            for (int column = 0; column + right < columns; column++) {
                __local const Cell *cell = cells + row * columns + column;
                const int2 steps = levels_of(cell + down * columns + right) - levels_of(cell);
                const int2 limited = MIN(MAX(steps, -limits), limits);
                product += (long)limited.x * limited.y;
                energy += (long)limited.x * limited.x;
                energy_before += (long)limited.y * limited.y;
            }
        }
    }
    scene[PATTERN_PRODUCT] = product;
    scene[PATTERN_ENERGY] = energy;
    scene[PATTERN_ENERGY_BEFORE] = energy_before;
}

INLINE void find_middle(__local Workspace *work, int columns, int rows, int dark)
{
    int left = columns, right = 0, top = rows, bottom = 0;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            if (work->cells[row * columns + column].brightest > dark) {
                left = MIN(left, column);
                right = MAX(right, column + 1);
                top = MIN(top, row);
                bottom = row + 1;
            }
        }
    }
    const int height = bottom - top;
    work->left = left + 1;
    work->right = right - 1;
    work->top = top + (height + 7) / 8;
    work->bottom = bottom - (height + 3) / 4;
}

// Of one row of cells: the largest change, and the largest curve in the middle's columns.
INLINE int2 largest_in_row(__local const Workspace *work, int columns, int row)
{
    __local const Cell *cells = work->cells + row * columns;
    int change = 0, curve = 0;
    for (int column = 0; column < columns; column++)
        change = MAX(change, cells[column].change);
    for (int column = work->left; column < work->right; column++)
        curve = MAX(curve, cells[column].edge_curve);
    return (int2)(change, curve);
}

// Whether TALL_ROWS rows of the middle, from `first` down, each have a curve above `least`.
INLINE bool is_tall(__local const Workspace *work, int columns, int first, int least)
{
    int crisp = 0;
    for (int row = first; row < MIN(first + TALL_ROWS, work->bottom); row++)
        crisp += largest_in_row(work, columns, row).y > least;
    return crisp == TALL_ROWS;
}

// Every item must call this together, once the cells are filled in.
INLINE void describe_scene(__local Workspace *work, int columns, int rows, int dark, int tolerance,
                           __global long *scene)
{
    const int item = get_local_id(0), count = columns * rows, column = item % columns, row = item / columns;
    if (item == 0) {
        write_totals(work->cells, count, scene);
        write_patterns(work->cells, columns, rows, contrasts(work->cells, count) / 3, scene);
        find_middle(work, columns, rows, dark);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const Cell cell = work->cells[MIN(item, count - 1)];
    const bool in_middle = column >= work->left && column < work->right && row >= work->top && row < work->bottom;

    // In a percentile of rows, the first cell of each stands for it.
    const int2 of_row = largest_in_row(work, columns, MIN(row, rows - 1));
    const bool starts_row = column == 0 && row < rows, starts_middle_row = in_middle && column == work->left;
    const int widespread_change = percentile(work, count, of_row.x, starts_row, CALM_PERCENT).x;
    const int crispest = percentile(work, count, of_row.y, starts_middle_row, 99).x;  // the highest, of so few
    const int of_picture = percentile(work, count, of_row.y, starts_middle_row, PICTURE_PERCENT).x;
    const int least_crisp = TEXT_TIMES_PICTURE * of_picture;
    const bool starts_tall_band = starts_middle_row && is_tall(work, columns, row, least_crisp);
    const int tall_bands = percentile(work, count, 0, starts_tall_band, 0).y;
    const bool has_text = crispest > (tall_bands > 0 ? BOLD_TEXT_CURVE : TEXT_CURVE) && of_row.y > least_crisp;
    const bool is_picture = in_middle && !has_text;

    const int2 usual = percentile(work, count, cell.level, in_middle, 50);
    const bool is_plain = cell.darkest >= usual.x - tolerance && cell.brightest <= usual.x + tolerance;
    const int plain = percentile(work, count, 0, in_middle && is_plain, 0).y;

    const int noise = percentile(work, count, cell.block_noise, is_picture, 25).x;
    const bool has_edges = is_picture && cell.edge_slope >= MAX(LEAST_SLOPE, 4 * SLOPE_OF_NOISE * noise);
    const int strength = has_edges ? cell.edge_slope / LEAST_SLOPE : 0;
    const long slope = cell.edge_slope - SLOPE_OF_NOISE * noise;
    const long ratio = ONE * MAX(slope, 0) / MAX(cell.edge_curve - CURVE_OF_NOISE * noise, 1);
    const int2 edges = percentile(work, count, MIN(ratio, LARGEST_RATIO), strength, SHARP_PERCENT);

    const long larger = MAX(MAX(cell.level, cell.level_before), dark);
    const int brightening = ONE * (cell.level - cell.level_before + larger) / larger - ONE;
    const int least_brightening = percentile(work, count, brightening, in_middle, 33).x;
    const int least_darkening = percentile(work, count, -brightening, in_middle, 33).x;

    if (item == 0) {
        scene[WIDESPREAD_CHANGE] = widespread_change;
        scene[MIDDLE] = usual.y;
        scene[PLAIN] = plain;
        scene[EDGES] = edges.y;
        scene[EDGE_RATIO] = edges.x;
        scene[LEAST_BRIGHTENING] = least_brightening;
        scene[LEAST_DARKENING] = least_darkening;
    }
}

// The blocks from .x up to .y and from .z up to .w, of which the first `inner` along each axis have their full reach.
// `shift` brings an energy to the scale of 8 bits.
INLINE Cell gather_cell(__global const int *sums, __global const int *sums_before, __global const energy4 *energies,
                        int pitch, int4 blocks, int2 inner, int shift)
{
    int darkest = INT_MAX, brightest = 0, change = 0, count = 0;
    long total = 0, total_before = 0, slope = 0, noise = 0, weights = 0, edge_slope = 0, edge_curve = 0;
    for (int y = blocks.z; y < blocks.w; y++) {
        for (int x = blocks.x; x < blocks.y; x++) {
            const int sum = sums[y * pitch + x], sum_before = sums_before[y * pitch + x];
            // With d as the difference, MAX(change, MAX(d, -d)) gave wrong values on an H100.
            change = MAX(change, MAX(sum, sum_before) - MIN(sum, sum_before));
            if (x >= inner.x || y >= inner.y)
                continue;
            const energy4 energy = energies[y * pitch + x];
            const long weight = energy.s0 >> (shift + WEIGHT_SHIFT);
            count++;
            total += sum;
            total_before += sum_before;
            darkest = MIN(darkest, sum);
            brightest = MAX(brightest, sum);
            slope += energy.s0;
            noise += energy.s2;
            weights += weight;
            edge_slope += weight * (energy.s0 >> shift);
            edge_curve += weight * (energy.s1 >> shift);
        }
    }
    Cell cell;
    cell.slope = slope;
    cell.noise = noise;
    cell.level = total / MAX(count, 1);
    cell.level_before = total_before / MAX(count, 1);
    cell.darkest = count ? darkest : 0;
    cell.brightest = brightest;
    cell.change = change;
    cell.block_noise = (noise >> shift) / MAX(count, 1);
    cell.edge_slope = edge_slope / MAX(weights, 1);
    cell.edge_curve = edge_curve / MAX(weights, 1);
    return cell;
}

// A work-group for each frame, with an item for each cell. The cells share out the `across` × `down` blocks that have
// their full reach, and the last ones take those at the edges too.
GROUP_KERNEL void measure_scene(WITH_BEFORE(int, sums), PER_FRAME(const energy4, energies), int width, int height,
                                int across, int down, int columns, int rows, int bits, int dark, int tolerance,
                                PER_FRAME(long, scene))
{
    SELECT_WITH_BEFORE(sums);
    SELECT_FRAME(energies);
    SELECT_FRAME(scene);
    __local Workspace workspace;
    const int item = get_local_id(0), column = item % columns, row = item / columns;
    if (row < rows) {
        const int pitch = (width + BLOCK - 1) / BLOCK;
        const int right = column == columns - 1 ? pitch : (column + 1) * across / columns;
        const int bottom = row == rows - 1 ? (height + BLOCK - 1) / BLOCK : (row + 1) * down / rows;
        const int4 blocks = (int4)(column * across / columns, right, row * down / rows, bottom);
        workspace.cells[item] =
            gather_cell(sums, sums_before, energies, pitch, blocks, (int2)(across, down), 2 * (bits - 8));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    describe_scene(&workspace, columns, rows, dark, tolerance, scene);
}
