/* A context, and one query at a time. */
#include "api/python/native/native.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

PyObject *native_context_type;
size_t native_result_count;

/* Of each result, and of the two ends of its band. */
static PyObject *result_names[MAX_RESULTS][3];

bool native_name_results(void)
{
    static const char *const endings[] = {"", "_low", "_high"};
    wattline_field field = {.size = sizeof field};
    size_t count = 0;

    for (; count < MAX_RESULTS && wattline_describe_result(count, &field); count++) {
        for (size_t end = 0; end < 3; end++) {
            result_names[count][end] = PyUnicode_FromFormat("%s%s", field.name, endings[end]);
            if (!result_names[count][end])
                return false;
            PyUnicode_InternInPlace(&result_names[count][end]);
        }
    }
    native_result_count = count;
    return true;
}

static void free_worker(struct worker *worker)
{
    wattline_result_free(worker->result);
    wattline_query_free(worker->query);
    wattline_context_free(worker->context);
    free(worker);
}

static struct worker *new_worker(const wattline_context *original)
{
    struct worker *worker = calloc(1, sizeof *worker);
    wattline_error error;

    if (!worker) {
        PyErr_NoMemory();
        return NULL;
    }
    if (native_failed(wattline_context_clone(original, &worker->context, &error), &error) ||
        native_failed(wattline_query_new(&worker->query, &error), &error) ||
        native_failed(wattline_result_new(&worker->result, &error), &error)) {
        free_worker(worker);
        return NULL;
    }
    return worker;
}

struct worker *native_take_worker(PyObject *context, PyObject *first, PyObject *second)
{
    struct context *self = (struct context *)context;
    struct worker *worker = self->idle ? self->idle : new_worker(self->original);

    if (!worker)
        return NULL;
    self->idle = worker->next;
    wattline_query_copy(worker->query, NULL);
    if (native_set_keys(worker->query, first) && native_set_keys(worker->query, second))
        return worker;
    native_return_worker(context, worker);
    return NULL;
}

void native_return_worker(PyObject *context, struct worker *worker)
{
    struct context *self = (struct context *)context;

    worker->next = self->idle;
    self->idle = worker;
}

/* Context(calibration, *folders), all as bytes. */
static PyObject *context_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *made = PyType_GenericNew(type, args, keywords);
    struct context *self = (struct context *)made;
    wattline_error error;

    for (Py_ssize_t i = 0; made && i < PyTuple_Size(args); i++) {
        const char *path = PyBytes_AsString(PyTuple_GetItem(args, i));

        if (!path ||
            native_failed(i == 0 ? wattline_context_new(path, &self->original, &error)
                                 : wattline_context_add_model_path(self->original, path, &error),
                          &error))
            Py_CLEAR(made);
    }
    return made;
}

static void context_free(PyObject *object)
{
    struct context *self = (struct context *)object;

    for (struct worker *worker = self->idle, *next = NULL; worker; worker = next) {
        next = worker->next;
        free_worker(worker);
    }
    wattline_context_free(self->original);
    native_free(object);
}

static bool put_number(PyObject *numbers, PyObject *name, double value)
{
    PyObject *number = PyFloat_FromDouble(value);
    const bool put = number && PyDict_SetItem(numbers, name, number) == 0;

    Py_XDECREF(number);
    return put;
}

static bool put_numbers(PyObject *numbers, double values[3][MAX_RESULTS], const uint8_t *ends)
{
    for (size_t i = 0; i < native_result_count; i++)
        for (size_t end = 0; end < ends[i]; end++)
            if (!put_number(numbers, result_names[i][end], values[end][i]))
                return false;
    return true;
}

/* An answer mostly has the keys of the last one, and copying a dict is far quicker than growing
 * one.
 */
static PyObject *numbers_of(const wattline_result *result)
{
    static PyObject *last;
    static uint8_t last_ends[MAX_RESULTS];
    double values[3][MAX_RESULTS];
    uint8_t ends[MAX_RESULTS] = {0};

    wattline_result_numbers(result, native_result_count, values[0], values[1], values[2]);
    for (size_t i = 0; i < native_result_count; i++)
        while (ends[i] < 3 && !isnan(values[ends[i]][i]))
            ends[i]++;

    const bool alike = last && memcmp(ends, last_ends, sizeof ends) == 0;
    PyObject *numbers = alike ? PyDict_Copy(last) : PyDict_New();

    if (numbers && !put_numbers(numbers, values, ends))
        Py_CLEAR(numbers);
    if (numbers && !alike) {
        PyObject *old = last;

        last = PyDict_Copy(numbers);
        memcpy(last_ends, ends, sizeof ends);
        Py_XDECREF(old);
        if (!last)
            Py_CLEAR(numbers);
    }
    return numbers;
}

static PyObject *rows_of(const wattline_result *result, const char *table)
{
    wattline_row row = {.size = sizeof row};
    PyObject *rows = PyList_New(0);

    for (size_t i = 0; rows && wattline_result_row(result, table, i, &row); i++) {
        PyObject *item =
            Py_BuildValue("NNNdddd", native_text(row.group), native_text(row.name),
                          native_text(row.text), row.time_s, row.energy_j, row.flops, row.bytes);

        if (!item || PyList_Append(rows, item) != 0)
            Py_CLEAR(rows);
        Py_XDECREF(item);
    }
    return rows;
}

static PyObject *answer_of(const wattline_result *result, bool explained)
{
    PyObject *tables =
        explained ? Py_BuildValue("{sNsNsNsN}", "time", rows_of(result, "time"), "memory",
                                  rows_of(result, "memory"), "energy", rows_of(result, "energy"),
                                  "details", rows_of(result, "details"))
                  : PyDict_New();

    return Py_BuildValue("NNNNNN", numbers_of(result),
                         native_text(wattline_result_text(result, "bound")),
                         native_text(wattline_result_text(result, "evidence")),
                         native_text(wattline_result_text(result, "message")), tables,
                         native_text(wattline_result_text(result, "unmeasured")));
}

/* It keeps the GIL: winning that back from another thread takes far longer than an answer. */
static PyObject *evaluate(PyObject *self, PyObject *args)
{
    PyObject *query = NULL, *keys = NULL;
    int explained = 0;
    wattline_error error;

    if (!PyArg_ParseTuple(args, "OOp", &query, &keys, &explained))
        return NULL;

    struct worker *worker = native_take_worker(self, query, keys);

    if (!worker)
        return NULL;

    const wattline_status status = (explained ? wattline_explain : wattline_evaluate)(
        worker->context, worker->query, worker->result, &error);
    PyObject *answer = native_failed(status, &error) ? NULL : answer_of(worker->result, explained);

    native_return_worker(self, worker);
    return answer;
}

static PyObject *size_model(PyObject *self, PyObject *args)
{
    PyObject *query = NULL, *keys = NULL;
    wattline_model_size size = {.size = sizeof size};
    wattline_error error;

    if (!PyArg_ParseTuple(args, "OO", &query, &keys))
        return NULL;

    struct worker *worker = native_take_worker(self, query, keys);

    if (!worker)
        return NULL;

    const wattline_status status =
        wattline_size_model(worker->context, worker->query, &size, &error);

    native_return_worker(self, worker);
    if (native_failed(status, &error))
        return NULL;
    return Py_BuildValue("dddddd", size.parameters, size.active_parameters, size.weight_bytes,
                         size.kv_bytes_per_token, size.state_bytes, size.flops_per_token);
}

static PyMethodDef methods[] = {
    {"evaluate", evaluate, METH_VARARGS, NULL},
    {"evaluate_columns", native_evaluate_columns, METH_VARARGS, NULL},
    {"size_model", size_model, METH_VARARGS, NULL},
    {"plan", native_plan, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_new, context_new}, {Py_tp_dealloc, context_free}, {Py_tp_methods, methods}, {0, NULL}};

PyType_Spec native_context_spec = {"wattline._core.Context", sizeof(struct context), 0,
                                   Py_TPFLAGS_DEFAULT, slots};
