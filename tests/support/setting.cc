#include "support/setting.h"

#include <sstream>

namespace strew::test {

Context Setting::context() const {
  static constexpr Machine kUsual;
  static constexpr Machine kTiny = {.l1_bytes = 256, .l2_bytes = 2048, .l3_bytes = 8192};
  return {.workers = workers,
          .isa = isa,
          .machine = caches == Caches::kTiny ? &kTiny : &kUsual,
          .rules = rules,
          .strategy = strategy};
}

std::string to_string(const Setting& setting) {
  std::ostringstream text;
  text << "strategy=" << name(setting.strategy)
       << " rules=" << (setting.rules == Rules::kPublished ? "published" : "measured")
       << " workers=" << setting.workers
       << " caches=" << (setting.caches == Caches::kTiny ? "tiny" : "usual")
       << " isa=" << name(setting.isa) << " openmp=" << setting.openmp;
  return text.str();
}

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  for (const Isa isa : {Isa::kBaseline, Isa::kAvx2, Isa::kAvx512}) {
    const bool is_built = std::string_view(STREW_ISAS).find(name(isa)) != std::string_view::npos;
    if (is_built && isa <= widest_isa()) isas.push_back(isa);
  }
  return isas;
}

std::vector<Setting> every_planning(int workers, Caches caches) {
  std::vector<Setting> settings = {{Strategy::kAuto, Rules::kMeasured, workers, caches},
                                   {Strategy::kAuto, Rules::kPublished, workers, caches}};
  for (const Strategy strategy : kAllStrategies) {
    settings.push_back({strategy, Rules::kMeasured, workers, caches});
  }
  return settings;
}

std::vector<Setting> every_setting() {
  std::vector<Setting> settings;
  for (const Isa isa : available_isas()) {
    for (const int workers : kWorkerCounts) {
      for (const Caches caches : {Caches::kUsual, Caches::kTiny}) {
        for (Setting setting : every_planning(workers, caches)) {
          setting.isa = isa;
          settings.push_back(setting);
        }
      }
    }
  }
  return settings;
}

std::vector<Setting> random_settings(int count, Random& random) {
  std::vector<Setting> settings;
  for (int i = 0; i < count; ++i) {
    const int workers = random.one_in(8) ? static_cast<int>(random.log_uniform(256))
                                         : random.pick({1, 1, 2, 2, 2, 3, 3, 7, 7, 64});
    Setting setting = random.pick(every_planning(workers, random.up_to(Caches::kTiny)));
    setting.isa = random.pick(available_isas());
    setting.openmp = workers <= 7 && random.one_in(16);
    settings.push_back(setting);
  }
  return settings;
}

}  // namespace strew::test
