// What a profile adds to a listing.
#pragma once

#include <string>

#include "tools/render/text.hpp"

namespace ptxlab::render {

/// Such as "4.0 sectors a request (ideal 4.0)"; empty if it only ran.
std::string describe_counts(const Counted& counted);
/// It took clearly more than the ideal.
bool is_costly(const Counted& counted);

void write_totals(Text& text, const Profile& profile);
void write_model(Text& text, const ModelledTime& model, const Report& report,
                 const FunctionReport& kernel);
/// Only those that differ from the PTX's.
void write_machine_totals(Text& text, const Totals& ptx, const Totals& machine);
void write_worst_lines(Text& text, const Report& report);

/// "saxpy.cu:7", or "PTX line 48".
std::string name_of_place(const LineCounts& line);

}  // namespace ptxlab::render
