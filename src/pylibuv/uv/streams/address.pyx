# Socket addresses, as the tuples of Python's `socket` module.
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memset

from pylibuv.uv._libuv cimport pylibuv_uv_table, sockaddr, sockaddr_in, sockaddr_in6

# From core/arguments.pyx: in_range
# From streams/buffers.pyx: c_string


cdef extern from "<uv.h>" nogil:
    enum:
        AF_UNSPEC, AF_INET, AF_INET6
    uint16_t ntohs(uint16_t)
    uint32_t ntohl(uint32_t)
    uint32_t htonl(uint32_t)

cdef union Address:
    sockaddr any
    sockaddr_in ip4
    sockaddr_in6 ip6


cdef int parse_address(const pylibuv_uv_table* api, address, Address* parsed) except -1:
    if not isinstance(address, (tuple, list)) or not 2 <= len(address) <= 4:
        raise TypeError(f"an address is (ip, port) or (ip, port, flowinfo, scope_id): {address!r}")
    host, number, *rest = address
    if not isinstance(host, str):
        raise TypeError(f"the IP address must be a str, not {type(host).__name__}")
    cdef bytes text = c_string(host or "0.0.0.0")
    cdef int port = in_range(number, 0, 65535, "the port")
    memset(parsed, 0, sizeof(Address))
    if not rest and api.uv_ip4_addr(text, port, &parsed.ip4) == 0:
        return 0
    if api.uv_ip6_addr(text, port, &parsed.ip6) < 0:
        kind = "IPv6" if rest else "IP"
        raise ValueError(f"{host!r} is not an {kind} address; getaddrinfo resolves names")
    if rest:
        parsed.ip6.sin6_flowinfo = htonl(in_range(rest[0], 0, 0xfffff, "flowinfo"))
    if len(rest) == 2 and rest[1] != 0:
        parsed.ip6.sin6_scope_id = in_range(rest[1], 0, 0xffffffff, "scope_id")
    return 0


cdef tuple address_tuple(const pylibuv_uv_table* api, const sockaddr* address):
    cdef char text[64]
    cdef const sockaddr_in6* ip6 = <const sockaddr_in6*>address
    if api.uv_ip_name(address, text, sizeof(text)) < 0:
        return None
    if address.sa_family == AF_INET:
        return text.decode(), ntohs((<const sockaddr_in*>address).sin_port)
    return text.decode(), ntohs(ip6.sin6_port), ntohl(ip6.sin6_flowinfo), ip6.sin6_scope_id


cdef int require_ip_family(int family) except -1:
    if family not in (AF_UNSPEC, AF_INET, AF_INET6):
        raise ValueError(f"family must be AF_UNSPEC, AF_INET or AF_INET6, not {family}")
    return 0
