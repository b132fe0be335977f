/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM shca

#if !defined(_TRACE_SHCA_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_SHCA_H

#include <linux/tracepoint.h>

struct shca_burst;
struct shca_port;

#define SHCA_TRACE_NAME_LEN 24

DECLARE_EVENT_CLASS(shca_burst,
		    TP_PROTO(const struct shca_port *port, const struct shca_burst *burst),
		    TP_ARGS(port, burst),
		    TP_STRUCT__entry(__array(char, dev, SHCA_TRACE_NAME_LEN)
				     __field(u32, dest_qpn)
				     __field(u32, psn)
				     __field(u32, packets)
				     __field(u32, length)
				     __field(u8, opcode)
				     __field(u8, syndrome)),
		    TP_fast_assign(strscpy(__entry->dev, port->name, SHCA_TRACE_NAME_LEN);
				   __entry->dest_qpn = burst->hdr.dest_qpn;
				   __entry->psn = burst->hdr.psn & SHCA_PSN_MASK;
				   __entry->packets = burst->packets;
				   __entry->length = burst->length;
				   __entry->opcode = burst->hdr.opcode;
				   __entry->syndrome = burst->hdr.syndrome;),
		    TP_printk("%s dest_qpn=%#x opcode=%#04x psn=%#x packets=%u length=%u syndrome=%#x",
			      __entry->dev, __entry->dest_qpn, __entry->opcode, __entry->psn,
			      __entry->packets, __entry->length, __entry->syndrome));

DEFINE_EVENT(shca_burst, shca_tx,
	     TP_PROTO(const struct shca_port *port, const struct shca_burst *burst),
	     TP_ARGS(port, burst));

DEFINE_EVENT(shca_burst, shca_rx,
	     TP_PROTO(const struct shca_port *port, const struct shca_burst *burst),
	     TP_ARGS(port, burst));

TRACE_EVENT(shca_drop,
	    TP_PROTO(const struct shca_port *port, const char *reason, u32 packets),
	    TP_ARGS(port, reason, packets),
	    TP_STRUCT__entry(__array(char, dev, SHCA_TRACE_NAME_LEN)
			     __array(char, reason, SHCA_TRACE_NAME_LEN)
			     __field(u32, packets)),
	    TP_fast_assign(strscpy(__entry->dev, port->name, SHCA_TRACE_NAME_LEN);
			   strscpy(__entry->reason, reason, SHCA_TRACE_NAME_LEN);
			   __entry->packets = packets;),
	    TP_printk("%s %s packets=%u", __entry->dev, __entry->reason, __entry->packets));

#define shca_show_qp_state(state)						\
	__print_symbolic(state, { 0, "RESET" }, { 1, "INIT" }, { 2, "RTR" },	\
			 { 3, "RTS" }, { 4, "SQD" }, { 5, "SQE" }, { 6, "ERR" })

TRACE_EVENT(shca_qp_state,
	    TP_PROTO(const struct shca_port *port, u32 qpn, u8 from, u8 to),
	    TP_ARGS(port, qpn, from, to),
	    TP_STRUCT__entry(__array(char, dev, SHCA_TRACE_NAME_LEN)
			     __field(u32, qpn)
			     __field(u8, from)
			     __field(u8, to)),
	    TP_fast_assign(strscpy(__entry->dev, port->name, SHCA_TRACE_NAME_LEN);
			   __entry->qpn = qpn;
			   __entry->from = from;
			   __entry->to = to;),
	    TP_printk("%s qpn=%#x %s -> %s", __entry->dev, __entry->qpn,
		      shca_show_qp_state(__entry->from), shca_show_qp_state(__entry->to)));

#endif

#include <trace/define_trace.h>
