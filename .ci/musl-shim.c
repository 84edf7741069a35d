/* What Debian's static OpenSSL and zlib take from glibc and musl lacks. For the `musl` step. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>

/* _FORTIFY_SOURCE's functions, without their checks. */

void* __memcpy_chk(void* to, const void* from, size_t size) { return memcpy(to, from, size); }
void* __memmove_chk(void* to, const void* from, size_t size) { return memmove(to, from, size); }
void* __memset_chk(void* to, int byte, size_t size) { return memset(to, byte, size); }
char* __strcat_chk(char* to, const char* from) { return strcat(to, from); }
long __fdelt_chk(long fd) { return fd / (8 * sizeof(long)); }

int __vfprintf_chk(FILE* file, int level, const char* format, va_list values) {
    return vfprintf(file, format, values);
}

int __vsnprintf_chk(char* to, size_t size, int level, size_t room, const char* format, va_list values) {
    return vsnprintf(to, size, format, values);
}

#define WITH_VALUES(call) \
    va_list values; \
    va_start(values, format); \
    int result = (call); \
    va_end(values); \
    return result

int __fprintf_chk(FILE* file, int level, const char* format, ...) {
    WITH_VALUES(vfprintf(file, format, values));
}

int __sprintf_chk(char* to, int level, size_t room, const char* format, ...) {
    WITH_VALUES(vsprintf(to, format, values));
}

int __snprintf_chk(char* to, size_t size, int level, size_t room, const char* format, ...) {
    WITH_VALUES(vsnprintf(to, size, format, values));
}

int __syslog_chk(int priority, int level, const char* format, ...) {
    WITH_VALUES((vsyslog(priority, format, values), 0));
}

/* Only OpenSSL's asynchronous jobs use these, and Python starts none. */

int getcontext(void* context) { return -1; }
int setcontext(const void* context) { return -1; }
void makecontext(void) {}
